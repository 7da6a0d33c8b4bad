"""Hourly air-pollution forecasting: the API that the notebooks use.

Names are imported on first use, so that `import aqlib` is quick and TensorFlow is loaded only
to train. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
