# Every dataset option with its default. The other files in this folder state only their differences.
name: file
path: null         # CSV, TSV, Excel or Parquet; enough by itself
url: null          # fetched on first use when there is no path
sha256: null

target: null       # a name, a list or all; null takes the only numeric column
time: null         # a name, a list such as [date,hour], or none for row order; null finds it
features: null     # inputs known up to the origin; null takes every other usable column
future: null       # inputs known ahead, such as holidays and weather forecasts
future_path: null  # a second file with their values after the end of the data
series: null       # the column that tells series apart in a long table
timezone: null     # the local zone, such as Europe/Berlin

sheet: null        # of a workbook
decimal: auto      # point, comma
date_order: auto   # dmy, mdy, ymd
step: null         # resample to this step: 15min, 1h, 1d, 1w, 1mo
repeats: auto      # for rows that share a time: first, last, mean, sum
sentinels: auto    # numbers that mean "missing": a list, or none
max_gap: null      # a gap of more steps splits the series; null is about a week

calendar: true
angles: null       # inputs in degrees: a list, or none; null finds them
scaler: zscore     # minmax
fill: forward      # seasonal
outliers: none     # sigma, quantile, jumps
smooth: 1          # steps in a trailing mean of the inputs
