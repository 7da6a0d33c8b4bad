# The bulletin's rules. docs/bulletin.md explains them.

# A warning is given when the chance of passing a threshold is at least this.
warning_level: 0.35
# Persistence, the rival in the track record, warns above this fraction of a threshold.
# benchmarks/warning_level.py chooses both on validation data.
persistence_trigger: 0.65

# The season's base rate is that of the days within this many days of the date, in any year.
season_days: 45
# A skill score needs a record of this many days, with this many days of each outcome.
min_record_days: 21
min_case_days: 10
# A skill score below this does not count as skill.
min_skill: 0.1
# Tomorrow is forecast, whatever its record, if a chance of passing a threshold is at least this.
override_level: 0.9

# Today is in the headline if the last reading is from before this hour.
evening_hour: 15
# A station this many hours behind the newest reading is flagged.
late_hours: 3
# Data that ended this many hours before the page was made are marked as old.
old_data_hours: 24
# A weather forecast issued this many hours before the last reading is marked as old.
old_weather_hours: 24
# A model this many days behind the data is marked as old.
old_model_days: 90
# A model fitted on fewer days than this is marked as rough.
short_history_days: 28
# The days in the track record, and those that show what a station normally measures.
recent_days: 90

# What to tell the public: at the warning class, one above it, and beyond. This project's wording.
advice:
  - Children, older people and anyone with a heart or lung condition should cut back on hard exercise outdoors.
  - Children, older people and anyone with a heart or lung condition should avoid hard exercise outdoors, and everyone else should cut back on it.
  - Everyone should avoid exercise outdoors, and children, older people and anyone with a heart or lung condition should stay indoors if they can.
# For any other warning: a threshold of your own below the warning class, or a WHO guideline level.
threshold_advice: People who are unusually sensitive to air pollution may want to cut back on hard exercise outdoors.
