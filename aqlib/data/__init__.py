"""Readings from their source to a model: download, hourly grid, quality control.

`sources` locates and reads the study's data sets, `hourly` puts readings on the hourly grid, and
`quality_control` holds back those that a forecast must not use. `quality` describes capture, gaps
and constant runs, and `simulate` makes stand-in data. `__init__.pyi` lists the API.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
