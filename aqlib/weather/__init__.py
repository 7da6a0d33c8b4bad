"""Weather forecasts and events as inputs of the forecaster.

A table of weather forecasts has `issued`, `time`, optionally `station`, and weather variables, in
local standard time and the units of `aqlib.read`.

`inputs` loads it from a file or from `open_meteo`, `validation` checks it against the observed
weather, and `events` adds holidays. `tables` selects the issue for an origin, `changes` describes
it, and `simulation` makes stand-in forecasts. `new_york` builds an archive of real ones.
`__init__.pyi` lists the API.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
