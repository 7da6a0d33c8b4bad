"""The bulletin's settings, from `params/bulletin.yml`."""

from pydantic import BaseModel, Field, ValidationError

from aqlib.errors import InputError
from aqlib.param_files import load_param_file, load_yaml
from aqlib.params import format_validation_error
from aqlib.paths import get_bundled_directory


class Rules(BaseModel, frozen=True, extra="forbid"):
    """The keys of `params/bulletin.yml`, which explains them."""

    warning_level: float = Field(gt=0, le=1)
    persistence_trigger: float = Field(gt=0)
    season_days: int
    min_record_days: int = Field(ge=2)
    min_case_days: int
    min_skill: float
    override_level: float
    evening_hour: int
    late_hours: float
    old_data_hours: float
    old_weather_hours: float
    old_model_days: float
    short_history_days: float
    recent_days: int = Field(gt=0)
    advice: list[str] = Field(min_length=1)
    threshold_advice: str


def load_rules() -> Rules:
    """Load the project's rules. A key that its file lacks has aqlib's value."""
    defaults = load_yaml(get_bundled_directory() / "params" / "bulletin.yml")
    try:
        return Rules(**defaults | load_param_file("bulletin"))
    except ValidationError as error:
        raise InputError(f"params/bulletin.yml: {format_validation_error(error)}") from None
