# Where the published data sets are looked for and fetched from. checksums.txt lists their files.

# Used when AQ_DATA is unset; relative to the project. Downloads go to the first.
search_path: [data, ../shared/data]

datasets:
  beijing:
    title: Beijing
    utc_offset: 8
    timezone: Asia/Shanghai    # also selects the public holidays
    archive: https://archive.ics.uci.edu/static/public/501/beijing+multi+site+air+quality+data.zip
    url: https://raw.githubusercontent.com/Peiris94-dev/Beijing-Multi-Site-Air-Quality-Analysis/0aa46c055fcca7da49ebac9329435ffe674b74c3/
    coordinates:    # latitude and longitude, from the KDD Cup 2018 station list
      Aotizhongxin: [39.982, 116.397]
      Changping: [40.217, 116.230]
      Dingling: [40.292, 116.220]
      Dongsi: [39.929, 116.417]
      Guanyuan: [39.929, 116.339]
      Gucheng: [39.914, 116.184]
      Huairou: [40.328, 116.628]
      Nongzhanguan: [39.937, 116.461]
      Shunyi: [40.127, 116.655]
      Tiantan: [39.886, 116.407]
      Wanliu: [39.987, 116.287]
      Wanshouxigong: [39.878, 116.352]
  india:
    title: India
    url: https://raw.githubusercontent.com/SindhumathiE/Hourly-Indian-Air-Quality-Analysis-and-Prediction-using-Machine-Learning-Deep-Learning-Techniques/ec79d6a860795c5010da65f1a8ba448ca9999c22/
  milan:
    title: Milan
    url: https://raw.githubusercontent.com/VIMLab-hfut/SSA-ConvBiAE/a2fe3474f216ca616799886037956ae0f95c784d/data/
  bochum:
    title: Bochum (stand-in for Frankfurt)
    url: https://raw.githubusercontent.com/davidmarcisz1302/Feinstaubstation/d42cd6dce6d62c65eb6c1e60e48d0e7e1a24480b/csv/
  london:
    title: London
    read: {timezone: Europe/London, clock: utc}
    url: https://raw.githubusercontent.com/RobinLuoNanjing/air_pollutants_prediction_lstm/b22f5b7ef512be580cd66c97d1859179cc6399fe/data/
  nyc:    # built locally, so its files have no checksums
    title: New York
    read: {timezone: America/New_York}
    files: [readings.parquet, weather.parquet, stations.csv]
    weather_archive: weather_forecasts.parquet
    build_command: python -m aqlib.weather.new_york
    repositories:
      forecasts: {url: "https://github.com/climate-cache/nyc-forecasts", revision: 306309358f05}
      weather: {url: "https://github.com/climate-cache/nyc-weather", revision: 4a253a0be0d6}
      readings: {url: "https://github.com/nychealth/nyccas-data", revision: 5dba883cf250}
