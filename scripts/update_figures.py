"""Fill the `figures` blocks of the README and the manual from the reference results.

With --check, change nothing, and exit with 1 if a block is out of date.
"""

import re
import sys
from pathlib import Path

import pandas as pd

from aqlib.files import read_csv
from aqlib.plots import format_label
from aqlib.results import read_table

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- /figures -->)", re.DOTALL)
DAYS = ["1–24 h", "25–48 h", "49–72 h", "73–96 h"]
PM25_THRESHOLD = "PM2.5 daily mean above 75 µg/m³"


def format_markdown(table: pd.DataFrame, digits: int = 3) -> str:
    decimals = table.select_dtypes("floating").map(f"{{:z.{digits}f}}".format, na_action="ignore")
    text = table.assign(**decimals.astype("str").fillna("")).reset_index().astype("str")
    for name in text.columns.intersection(["model", "pollutant"]):
        text[name] = text[name].map(format_label)
    rows = [text.columns.map(format_label), ["---"] * text.shape[1], *text.to_numpy()]
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return re.sub(r"(?<= )-(?=\d)", "−", "\n".join(lines))


def pivot_by_lead(scores: pd.DataFrame, index: list[str], value: str = "skill") -> pd.DataFrame:
    return scores.pivot_table(value, index, "leads", sort=False).filter(["1 h", *DAYS])


def read_peers() -> pd.DataFrame:
    return read_csv(ROOT / "benchmarks" / "peers" / "results.csv")


def format_backtest_scores() -> str:
    scores = read_table("backtest")
    forecaster = scores[scores["model"] == "forecaster"].set_index("leads")
    intervals = forecaster[["quantile_loss", "coverage"]].T
    intervals.index = "forecaster's " + intervals.index
    skill = pivot_by_lead(scores, ["model"]).rename(lambda name: f"skill, {format_label(name)}")
    return format_markdown(pd.concat([skill, intervals]).rename_axis("model")).replace(
        "model", "", 1
    )


def format_backtest_days() -> str:
    gains = read_table("backtest_days").query("over == 'recent_climatology'")
    return format_markdown(pivot_by_lead(gains, ["pollutant"], "gain"))


def format_backtest_headline() -> str:
    return format_markdown(read_table("backtest_headline").set_index(["pollutant", "station"]))


def format_warnings() -> str:
    scores = read_table("backtest_warnings")
    scores = scores[scores["threshold"] == PM25_THRESHOLD].set_index(["day_ahead", "model"])
    columns = ["hits", "misses", "false_alarms", "pod", "far", "csi", "csi_always", "brier_skill"]
    return format_markdown(scores[columns], 2)


def format_weather() -> str:
    scores = read_table("weather").query("model != 'persistence'")
    coverage = pivot_by_lead(scores, ["data", "model"], "coverage")[DAYS]
    ranges = coverage.apply(lambda row: f"{row.min():.2f} to {row.max():.2f}", axis=1)
    return format_markdown(pivot_by_lead(scores, ["data", "model"]).assign(coverage=ranges))


def format_peers() -> str:
    scores = read_peers()
    is_simulated = scores["weather_forecast"] == "simulated"
    scores["data"] = scores["data"].mask(is_simulated, scores["data"] + " (simulated weather)")
    first_day = scores[scores["leads"] == DAYS[0]].set_index(["data", "model"])
    table = pivot_by_lead(scores, ["data", "model"]).join(
        first_day[["gain", "gain_low", "gain_high"]]
    )
    seconds = first_day["cpu_seconds"].map("{:,.0f}".format, na_action="ignore")
    return format_markdown(table.assign(CPU_seconds=seconds).fillna({"CPU_seconds": ""}))


def format_headline() -> str:
    scores = read_peers().query(
        "data == 'nyc' and model in ['forecaster', 'chronos-2', 'persistence']"
    )
    table = pivot_by_lead(scores, ["model"])[DAYS]
    seconds = (
        scores.groupby("model")["cpu_seconds"].first().map("{:,.0f}".format, na_action="ignore")
    )
    return format_markdown(table.assign(CPU_seconds=seconds.fillna("")), 2).replace(
        "chronos", "Chronos"
    )


def format_findings() -> str:
    claims, contrasts = read_table("claims"), read_table("contrasts").set_index("contrast")
    abstract = claims.loc[
        claims["section"] == "Abstract", ["printed", "ours", "persistence"]
    ].mean()
    encoding = -100 * contrasts.loc["encoding alone, with weather", ["gain", "high", "low"]]
    india = claims.set_index("claim").loc[["India, CNN-RNN: MSE", "India, LR: MSE"]]
    hybrid, linear = india.itertuples()
    counts = claims["verdict"].value_counts()
    others = ", ".join(f"{count} {name}" for name, count in counts.drop("reproduced").items())
    text = f"""\
1. **Beijing's high R² values come back, and persistence earns most of them.** Alsabagh et al. (2025) print a mean R² of
   {abstract["printed"]:.3f} one hour ahead. Our copies of their networks have {abstract["ours"]:.3f}, and persistence {abstract["persistence"]:.3f}.
2. **Giving the calendar as sines and cosines makes no clear difference there.** With the same variables in both arms it
   changes the mean squared error (MSE) by {encoding["gain"]:+.1f} % (95 % interval {encoding["high"]:+.1f} to {encoding["low"]:+.1f}).
3. **The CNN-RNN hybrid's printed lead does not reproduce.** On India we find an MSE of {hybrid.ours:.1f} where Utku et al. (2025)
   print {hybrid.printed:.1f}; linear regression has {linear.ours:.1f} and persistence {linear.persistence:.1f}.
4. **Of {len(claims)} claims, {counts["reproduced"]} are reproduced,** {claims["persistence_too"].sum()} of them by persistence too. The rest: {others}."""  # noqa: E501
    return re.sub(r"(?<= )-(?=\d)", "−", text)


def fill_block(match: re.Match[str]) -> str:
    return f"{match[1]}\n{globals()[f'format_{match[2]}']()}\n\n{match[3]}"


if __name__ == "__main__":
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = path.read_text(encoding="utf-8")
        if (updated := BLOCK.sub(fill_block, text)) != text:
            if "--check" in sys.argv:
                sys.exit(
                    f"{path.name} differs from reports/tables. Run scripts/{Path(__file__).name}."
                )
            path.write_text(updated, encoding="utf-8")
