lookback: auto  # steps of input: a number, a range to search such as [48,336], or auto for a range from the data
horizon: 24     # steps to forecast
stride: 1       # steps between origins
season: auto    # the period of the seasonal naive baseline and of dataset.fill=seasonal
reach: null     # history that every origin must have; set it to score different lookbacks on the same origins
