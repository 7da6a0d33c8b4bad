from . import forecaster as forecaster
from . import layers as layers
from .backend import keras as keras
from .trainer import Diverged as Diverged
from .trainer import Trainer as Trainer
