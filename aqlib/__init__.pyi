# Data
from .constants import POLLUTANTS as POLLUTANTS
from .constants import WEATHER as WEATHER
from .data.hourly import hourly as hourly
from .data.simulate import simulate as simulate
from .data.sources import load_dataset as load_dataset
from .data.sources import load_readings as load_readings
from .reader import inspect as inspect
from .reader import read as read

# Settings, files and errors
from .errors import DatasetUnavailableError as DatasetUnavailableError
from .errors import InputError as InputError
from .files import get_output_directory as get_output_directory
from .files import write_csv as write_csv
from .param_files import load_param_file as load_param_file
from .params import load_study as load_study

# Models
from .features import make_calendar_features as make_calendar_features
from .features import make_cyclical_features as make_cyclical_features
from .features import make_features as make_features
from .windows import list_usable_pollutants as list_usable_pollutants
from .models.forecaster.model import Forecaster as Forecaster
from .models.runs import defined_in as defined_in
from .models.runs import run as run
from .models.trainer import Trainer as Trainer
from .windows import make_task as make_task
from .windows import make_tasks as make_tasks

# Scores
from .baselines import forecast_baselines as forecast_baselines
from .metrics import evaluate as evaluate
from .metrics import join_observations as join_observations

# Namespaces
from . import backtest as backtest
from . import baselines as baselines
from . import bulletin as bulletin
from . import claims as claims
from . import data as data
from . import index as index
from . import models as models
from . import plots as plots
from . import results as results
from . import significance as significance
from . import weather as weather
