"""Where a convolution's taps read. A tap's lag is how many steps back it reads; a negative lag reads a later step."""

NO_LAG = range(0, -1, -1)  # the single tap of a linear layer


def tap_lags(kernel: int, dilation: int, looks: str) -> range:
    """The lags, oldest first, of a kernel that looks "back", "around" or "ahead". One of them is always 0."""
    past_taps = {"back": kernel - 1, "around": kernel // 2, "ahead": 0}[looks]
    return range(past_taps * dilation, (past_taps - kernel) * dilation, -dilation)


def live_taps(lags: range, steps: int) -> slice:
    """The taps that ever read inside a window of this length. The others see only padding."""
    now, reach = lags.index(0), (steps - 1) // -lags.step
    return slice(max(now - reach, 0), min(now + reach + 1, len(lags)))
