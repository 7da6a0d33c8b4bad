# The notebooks that `make reproduce` runs. docs/study.md explains each key.
version: 1

notebooks:
  01_data: {outputs: [tables/missing.csv]}
  02_eda: {for_each: station}
  03_preprocessing: {for_each: station, seconds: 2}
  10_baselines: {for_each: station, outputs: &scores [forecasts.parquet, "tables/{score_table}.csv"]}
  11_dnn: {for_each: station, outputs: *scores, trains: true, seconds: 15}
  12_cnn: {for_each: station, outputs: *scores, trains: true, seconds: 20}
  13_ann_lstm: {for_each: station, outputs: *scores, trains: true, seconds: 24}
  # Stands for each notebook listed under `your_models` in the study's settings.
  your_models:
    for_each: station
    parameters: {pollutants: []}
    tables: ["{score_table}"]
    outputs: *scores
    trains: true
    seconds: 20
  20_comparison: {tables: ["{score_table}"], seconds: 8}

  19_your_model:
    when: &whole_study [papers, all_stations, all_pollutants]
    parameters: {station: Dongsi}
    tables: ["{score_table}"]
    trains: true
    recorded: false
    seconds: 15
  14_classical: &utku
    when: *whole_study
    for_each: dataset
    datasets: [india, milan, bochum, frankfurt]
    outputs: [forecasts.parquet, tables/utku.csv, tables/utku_data.csv]
    trains: true
    seconds: 100
  15_rnn_hybrid:
    <<: *utku
    outputs: [forecasts.parquet, tables/utku.csv, tables/utku_networks.csv]
    seconds: 150
  16_tuning:
    when: *whole_study
    outputs: [tables/tuning.csv, tables/alsabagh.csv]
    trains: true
    seconds: 200
  17_ablations:
    when: *whole_study
    outputs: [tables/contrasts.csv, tables/importance.csv]
    trains: true
    seconds: 70
  18_crossover:
    when: *whole_study
    datasets: [india]
    outputs: [tables/contrasts.csv]
    trains: true
    seconds: 80
  21_what_matters: {when: *whole_study, tables: ["*"], seconds: 8}
  22_replication: {when: *whole_study, tables: ["*"], outputs: [tables/claims.csv], seconds: 8}

  30_forecaster: {when: [all_stations], outputs: [model/forecaster.npz], trains: true, seconds: 60}
  31_backtest:
    when: [all_stations]
    model: 30_forecaster
    outputs: [forecasts.parquet, tables/backtest.csv, tables/backtest_days.csv]
    seconds: 30
  32_calibration:
    when: [all_stations]
    model: 30_forecaster
    outputs: [tables/backtest_coverage.csv]
    seconds: 20
  33_warnings:
    when: [all_stations, local_time]
    model: 30_forecaster
    outputs: [tables/backtest_warnings.csv]
    seconds: 30
  34_against_papers:
    when: *whole_study
    model: 30_forecaster
    datasets: [india]
    outputs: [tables/backtest_headline.csv, tables/backtest_year.csv]
    trains: true
    seconds: 100
  35_weather:
    when: *whole_study
    model: 30_forecaster
    datasets: [nyc]
    outputs: [tables/weather.csv]
    trains: true
    seconds: 200
  40_bulletin:
    when: [all_stations, local_time]
    model: 30_forecaster
    outputs: [bulletin.html]
    seconds: 10

  00_overview: {when: *whole_study, tables: ["*"], outputs: [README.md]}

# `make record` stores the outputs of these jobs in the per-station and per-data-set notebooks.
defaults: {station: Dongsi, dataset: india}
# It refuses a run that lacks one of these.
required_datasets: [india, milan, bochum, nyc]

# The site lists these first, and the other notebooks by name.
menu: [22_replication, 21_what_matters, 20_comparison, 40_bulletin, 31_backtest, 35_weather]
