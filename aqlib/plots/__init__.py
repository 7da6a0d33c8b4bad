"""Figures, tables and Markdown for display in notebooks.

`style` sets colours and labels, `fonts` finds fonts for station names, `tables` formats scores,
and `study` and `forecasts` draw the figures that several notebooks share.

Everything here is for display. The pipeline does not retrain after an edit to this package, so no
saved table or forecast may depend on it.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
