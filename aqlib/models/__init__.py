"""Networks and their training. TensorFlow is imported on first use of one of these names.

Stages: `backend` configures `keras`, a notebook builds a model from it and from `layers`, and
`Trainer` fits that model. `__init__.pyi` lists the API.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
