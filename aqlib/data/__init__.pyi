from . import quality as quality
from .download import locate_weather_archive as locate_weather_archive
from .quality_control import Screening as Screening
from .quality_control import screen_readings as screen_readings
from .simulate import is_simulated as is_simulated
from .sources import UTKU_DATASETS as UTKU_DATASETS
from .sources import get_dataset_title as get_dataset_title
from .sources import list_source_files as list_source_files
