from .io.generic import read_table as read_table
from .options import Options as Options
from .pipeline import inspect as inspect
from .pipeline import read as read
from .pipeline import read_weather as read_weather
from .report import Report as Report
