"""Lay out a study's site: the findings, the summaries, each station's pages and the manual."""

import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from filelock import FileLock

from aqlib.data.simulate import is_simulated
from aqlib.data.sources import get_dataset_title
from aqlib.files import compute_sha256, make_slug
from aqlib.paths import PACKAGE, get_bundled_directory, get_project_directory, get_workspace
from aqlib.pipeline import site
from aqlib.pipeline.dependencies import compute_digest
from aqlib.pipeline.execute import merge_outputs, read_notebook
from aqlib.pipeline.manual import write_manual
from aqlib.pipeline.run import Run
from aqlib.pipeline.store import NOTEBOOK
from aqlib.text_formatting import escape_markdown

SIMULATED = "```{warning}\nSimulated data. This page shows no real air and judges no paper.\n```"
MAX_MENU_LENGTH = 30


def build_study_site(run: Run, output_directory: Path, worker_count: int) -> None:
    """Build the site, unless it was built from the same results and sources."""
    digest, marker = _digest_sources(run), output_directory / ".digest"
    with FileLock(get_workspace() / "artifacts" / ".site.lock"):
        is_built = marker.exists() and (output_directory / "index.html").exists()
        if is_built and marker.read_text() == digest:
            return
        print("Building the site.", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            source, is_own = Path(scratch), run.study.kind == "own"
            index = _format_own_index(run) if is_own else _write_findings(run, source)
            index += _write_job_pages(run, source)
            if not is_own:
                index += write_manual(source, "reference/" if run.study.simulated else "")
            (source / "index.md").write_text(index, encoding="utf-8")
            title = run.study.title if is_own else "aqlib"
            site.build_html(source, output_directory, title, worker_count)
        marker.write_text(digest)


def _digest_sources(run: Run) -> str:
    project = get_project_directory()
    paths = [
        *project.glob("reports/README.md"),
        *project.glob("notebooks/*.ipynb"),
        *get_bundled_directory().glob("docs/*.*"),
        *PACKAGE.rglob("*.py"),
        *site.CONFIG_DIRECTORY.rglob("*.css"),
    ]
    results = [run.store.read_manifest(job)["files"] for job in run.jobs]
    settings = [run.study.title, run.pipeline.menu, run.notes]
    return compute_digest([results, settings, sorted(map(compute_sha256, paths))])


def _get_warning(run: Run) -> str:
    return SIMULATED if is_simulated(job.station for job in run.jobs if job.station) else ""


def _format_own_index(run: Run) -> str:
    return (
        f"# {escape_markdown(run.study.title)}\n\n{_get_warning(run)}\n\n"
        "Start with [the comparison of models](20_comparison.ipynb). "
        "[The data page](01_data.ipynb) shows how the files were read.\n\n"
        + "".join(f"- {escape_markdown(note)}\n" for note in run.notes)
    )


def _write_findings(run: Run, source: Path) -> str:
    """Return the front page: this run's findings or, for a partial run, the reference ones."""
    project = get_project_directory()
    overview = next((job for job in run.jobs if "README.md" in job.outputs), None)
    results = run.store.directory if overview else project / "reports"
    for name in "figures", "tables":
        shutil.copytree(results / name, source / name)
    findings = (run.store.get_path(overview) if overview else results) / "README.md"
    text = findings.read_text(encoding="utf-8")
    if overview:
        return text
    heading, _, body = text.partition("\n")
    is_simulation = run.study.simulated
    page = "simulated/20_comparison" if is_simulation else "20_comparison"
    scope = "simulated data, as Beijing's was not found" if is_simulation else "part of the study"
    text = (
        f"{heading}\n\n```{{note}}\nThese findings are the reference results, from the real data. "
        f"This run covered {scope}: [see its results]({page}.ipynb).\n```\n{body}"
    )
    if is_simulation:
        names = [path.stem for path in project.glob("notebooks/*.ipynb")]
        names.sort(key=run.pipeline.get_menu_position)
        for name in names:
            site.write_page(read_notebook(name), source / "reference" / f"{name}.ipynb")
        pages = [f"reference/{name}" for name in names]
        text += site.format_toctree(pages, "Reference results (real data)")
    return text


def _write_job_pages(run: Run, source: Path) -> str:
    """Write a page for each job and an index for each station and data set; return the menu."""
    prefix, suffix = ("simulated/", " (simulated)") if run.study.simulated else ("", "")
    warning = _get_warning(run)
    summaries: list[str] = []
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for job in sorted(run.jobs, key=lambda job: run.pipeline.get_menu_position(job.notebook)):
        directory, note = run.store.get_path(job), warning
        notebook = merge_outputs(job.notebook, directory / NOTEBOOK, run.study.kind == "papers")
        if "bulletin.html" in job.outputs:
            (extra_directory := source / site.EXTRA_DIRECTORY / prefix).mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(directory / "bulletin.html", extra_directory)
            note += '\n\n<p><a href="bulletin.html"><b>Open the bulletin</b></a></p>'
        is_summary = not (job.station or job.dataset)
        if is_summary:
            summaries.append(prefix + job.name)
        else:
            title = escape_markdown(job.station or get_dataset_title(str(job.dataset)))
            page = f"station-{make_slug(job.station)}" if job.station else f"data-{job.dataset}"
            groups["Stations" if job.station else "Data sets", title, page].append(job.name)
            notebook.cells[0].source = notebook.cells[0].source.replace("# ", f"# {title}: ", 1)
            note += f"\n\n[All pages for {title}]({page}.md)"
        site.write_page(notebook, source / f"{prefix}{job.name}.ipynb", note, in_menu=is_summary)

    menu = {"This run (simulated)" if run.study.simulated else "The study": summaries}
    for (section, title, page), names in sorted(groups.items()):
        text = f"---\norphan: true\n---\n# {title}\n\n{warning}\n\n{_format_links(names)}"
        (source / f"{prefix}{page}.md").write_text(text, encoding="utf-8")
        menu.setdefault(section + suffix, []).append(prefix + page)
    return "".join(_write_menu_section(pages, caption, source) for caption, pages in menu.items())


def _write_menu_section(pages: list[str], caption: str, source: Path) -> str:
    """Every page repeats the menu, so a long section becomes one link to an index page."""
    if len(pages) <= MAX_MENU_LENGTH:
        return site.format_toctree(pages, caption)
    page = f"all-{make_slug(caption).lower()}"
    (source / f"{page}.md").write_text(f"# {caption}\n\n{_format_links(pages)}", encoding="utf-8")
    return site.format_toctree([page], caption)


def _format_links(pages: list[str]) -> str:
    return "".join(f"- {{doc}}`{page}`\n" for page in pages)
