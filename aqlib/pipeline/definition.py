"""The pipeline as `params/pipeline.yml` declares it."""

from typing import Any, Literal

from pydantic import Field, PositiveFloat, ValidationError

from aqlib.errors import InputError
from aqlib.param_files import load_param_file
from aqlib.params import Names, Section, Study, check_names, format_validation_error
from aqlib.paths import get_project_directory

type Condition = Literal["papers", "all_stations", "all_pollutants", "local_time"]
USER_MODELS = "your_models"


class Step(Section):
    """One notebook's declaration. docs/study.md explains the keys."""

    for_each: Literal["station", "dataset"] | None = None
    when: list[Condition] = []
    parameters: dict[str, Any] = {}
    datasets: Names = []
    tables: Names = []
    model: str | None = None
    inputs: Names = []
    outputs: Names = []
    trains: bool = False
    recorded: bool = True
    seconds: PositiveFloat = 4


class Pipeline(Section):
    version: int = Field(1, ge=1, le=1)
    notebooks: dict[str, Step]
    defaults: dict[Literal["station", "dataset"], str]
    required_datasets: Names = []
    menu: Names = []

    def select_steps(self, conditions: set[Condition]) -> dict[str, Step]:
        """Select the steps whose `when` is satisfied."""
        return {name: step for name, step in self.notebooks.items() if conditions >= {*step.when}}

    def get_menu_position(self, notebook: str) -> tuple[int, str]:
        return [*self.menu, notebook].index(notebook), notebook


def load_pipeline(study: Study) -> Pipeline:
    """Load and validate the pipeline, and check that its notebooks and the user's exist."""
    project = get_project_directory()
    if not (project / "params" / "pipeline.yml").exists():
        raise InputError(
            f"{project} has no params/pipeline.yml. Create a project with `aq init DIR`, and copy "
            "your own notebooks and settings into it."
        )
    try:
        pipeline = Pipeline.model_validate(load_param_file("pipeline"))
    except ValidationError as error:
        raise InputError(f"params/pipeline.yml: {format_validation_error(error)}") from None
    names = [name for name in pipeline.notebooks if name != USER_MODELS] + study.your_models
    check_names(names, [path.stem for path in project.glob("notebooks/*.ipynb")], "notebook")
    return pipeline
