# Air-quality indices. docs/indices.md gives the sources and says which figures are unconfirmed.
#
# averages  A mean over `hours`, valid with `needed` of them. A daily one is the largest such mean
#           among those starting from hour `starts[0]` to `starts[1]`, valid with `windows` of them.
# steps     The index at the top of each band; `upper` gives the concentrations there.
# gaps      Each band starts one rounding step above the last, as in 0-9.0, 9.1-35.4.
# first     The first band in which a scale applies, counted from 0.
# then      The scale that takes over above the last of `upper`; without it, the index holds there.
# needs     How many pollutants an index needs. With a monitored one missing, only an index
#           over `incomplete_above` stands. Only one over `main_above` has a main pollutant.
# warn      The first class that calls for a warning. Its lower edge gives the default thresholds.
# advises   Whether the bulletin adds health advice from that class up.
# gas_reference  The key in gases.yml of the temperature that the standard states gases at.
#           Without it, gases are used as the data state them.

standards:
  china-2012:
    title: China AQI (HJ 633-2012)
    gas_reference: china
    classes: &china_classes
      - {name: excellent, upto: 50, colour: "#00e400"}
      - {name: good, upto: 100, colour: "#ffff00"}
      - {name: lightly polluted, upto: 150, colour: "#ff7e00"}
      - {name: moderately polluted, upto: 200, colour: "#ff0000"}
      - {name: heavily polluted, upto: 300, colour: "#99004c"}
      - {name: severely polluted, upto: .inf, colour: "#7e0023"}
    warn: lightly polluted
    steps: &china_steps [50, 100, 150, 200, 300, 400, 500]
    index_rounding: up
    main_above: 50
    averages: &china_averages
      mean: {hours: 24, needed: 20}
      max_8h: {hours: 8, needed: 6, starts: [0, 16], windows: 14}
      max_1h: &max_1h {hours: 1, needed: 1, starts: [0, 23], windows: 18}
      1h: &1h {hours: 1, needed: 1}
      8h: &8h {hours: 8, needed: 6}
      24h: {hours: 24, needed: 20}
    daily:
      - &pm25_2012 {pollutant: PM2.5, average: mean, upper: [35, 75, 115, 150, 250, 350, 500]}
      - &pm10_2012 {pollutant: PM10, average: mean, upper: [50, 150, 250, 350, 420, 500, 600]}
      - &so2_day {pollutant: SO2, average: mean, upper: [50, 150, 475, 800, 1600, 2100, 2620]}
      - &no2_day {pollutant: NO2, average: mean, upper: [40, 80, 180, 280, 565, 750, 940]}
      - &co_day {pollutant: CO, average: mean, unit: mg/m³, upper: [2, 4, 14, 24, 36, 48, 60]}
      - &o3_8h {pollutant: O3, average: max_8h, upper: [100, 160, 215, 265, 800]}
      - &o3_1h {pollutant: O3, average: max_1h, upper: [160, 200, 300, 400, 800, 1000, 1200]}
    hourly:
      - {<<: *pm25_2012, average: 24h}
      - {<<: *pm10_2012, average: 24h}
      - {<<: *pm25_2012, average: 1h}
      - {<<: *pm10_2012, average: 1h}
      - {pollutant: SO2, average: 1h, upper: &so2_hour [150, 500, 650, 800], then: {<<: *so2_day, average: 24h}}
      - &no2_hour {pollutant: NO2, average: 1h, upper: [100, 200, 700, 1200, 2340, 3090, 3840]}
      - &co_hour {pollutant: CO, average: 1h, unit: mg/m³, upper: [5, 10, 35, 60, 90, 120, 150]}
      - {<<: *o3_8h, average: 8h}
      - {<<: *o3_1h, average: 1h}

  china-2026:
    title: China AQI (HJ 633-2026)
    gas_reference: us  # 25 °C, also for readings from before September 2018
    classes: *china_classes
    warn: lightly polluted
    steps: *china_steps
    index_rounding: up
    input_rounding: half_even
    lowest: 1
    main_above: 50
    incomplete_above: 100
    averages: *china_averages
    daily:
      - &pm25_2026 {pollutant: PM2.5, average: mean, upper: [35, 60, 115, 150, 250, 350, 500]}
      - &pm10_2026 {pollutant: PM10, average: mean, upper: [50, 120, 250, 350, 420, 500, 600]}
      - *so2_day
      - *no2_day
      - {<<: *co_day, digits: 1}
      - *o3_8h
    hourly:
      - {<<: *pm25_2026, average: 1h}
      - {<<: *pm10_2026, average: 1h}
      - {pollutant: SO2, average: 1h, upper: *so2_hour}
      - *no2_hour
      - {<<: *co_hour, digits: 1}
      - {<<: *o3_1h, average: 1h}

  us-epa:
    title: US EPA AQI (2024)
    gas_reference: us
    classes:
      - {name: good, upto: 50, colour: "#00e400"}
      - {name: moderate, upto: 100, colour: "#ffff00"}
      - {name: unhealthy for sensitive groups, upto: 150, colour: "#ff7e00"}
      - {name: unhealthy, upto: 200, colour: "#ff0000"}
      - {name: very unhealthy, upto: 300, colour: "#8f3f97"}
      - {name: hazardous, upto: .inf, colour: "#7e0023"}
    warn: unhealthy for sensitive groups
    steps: [50, 100, 150, 200, 300, 500]
    gaps: true
    open_ended: true
    index_rounding: half_up
    input_rounding: down
    averages:
      mean: {hours: 24, needed: 18}
      max_8h: {hours: 8, needed: 6, starts: [7, 23], windows: 13}
      max_8h_running: &ending_in_day {hours: 8, needed: 6, starts: [-7, 16], windows: 18}
      max_1h: *max_1h
      1h: *1h
      8h: *8h
      24h: {hours: 24, needed: 18}
      nowcast: {hours: 12, needed: 2, nowcast: true}
    daily:
      - &us_pm25 {pollutant: PM2.5, average: mean, digits: 1, upper: [9.0, 35.4, 55.4, 125.4, 225.4, 325.4]}
      - &us_pm10 {pollutant: PM10, average: mean, upper: [54, 154, 254, 354, 424, 604]}
      - &us_so2_1h {pollutant: SO2, average: max_1h, unit: ppb, upper: [35, 75, 185, 304]}
      - &us_so2_24h {pollutant: SO2, average: mean, unit: ppb, first: 4, upper: [304, 604, 1004]}
      - &us_no2 {pollutant: NO2, average: max_1h, unit: ppb, upper: [53, 100, 360, 649, 1249, 2049]}
      - &us_co {pollutant: CO, average: max_8h_running, unit: ppm, digits: 1, upper: [4.4, 9.4, 12.4, 15.4, 30.4, 50.4]}
      - &us_o3_8h {pollutant: O3, average: max_8h, unit: ppm, digits: 3, upper: [0.054, 0.070, 0.085, 0.105, 0.200]}
      - &us_o3_1h {pollutant: O3, average: max_1h, unit: ppm, digits: 3, first: 2, upper: [0.124, 0.164, 0.204, 0.404, 0.604]}
    hourly:
      - {<<: *us_pm25, average: nowcast}
      - {<<: *us_pm10, average: nowcast}
      - {<<: *us_so2_1h, average: 1h}
      - {<<: *us_so2_24h, average: 24h}
      - {<<: *us_no2, average: 1h}
      - {<<: *us_co, average: 8h}
      - {<<: *us_o3_8h, average: 8h}
      - {<<: *us_o3_1h, average: 1h}

  europe:
    title: European Air Quality Index (2024)
    gas_reference: eu
    # With no steps, the index is the number of the class. A day takes its worst hour.
    classes:
      - {name: good, upto: 1, colour: "#50f0e6"}
      - {name: fair, upto: 2, colour: "#50ccaa"}
      - {name: moderate, upto: 3, colour: "#f0e641"}
      - {name: poor, upto: 4, colour: "#ff5050"}
      - {name: very poor, upto: 5, colour: "#960032"}
      - {name: extremely poor, upto: .inf, colour: "#7d2181"}
    warn: poor
    main_above: 1
    averages: &plain_averages
      mean: {hours: 24, needed: 18}
      max_8h: *ending_in_day
      max_1h: *max_1h
      1h: *1h
      8h: *8h
      24h: {hours: 24, needed: 18}
    daily:
      - &eu_pm25 {pollutant: PM2.5, average: max_1h, upper: [5, 15, 50, 90, 140]}
      - &eu_pm10 {pollutant: PM10, average: max_1h, upper: [15, 45, 120, 195, 270]}
      - &eu_so2 {pollutant: SO2, average: max_1h, upper: [20, 40, 125, 190, 275]}
      - &eu_no2 {pollutant: NO2, average: max_1h, upper: [10, 25, 60, 100, 150]}
      - &eu_o3 {pollutant: O3, average: max_1h, upper: [60, 100, 120, 160, 180]}
    hourly:
      - {<<: *eu_pm25, average: 1h}
      - {<<: *eu_pm10, average: 1h}
      - {<<: *eu_so2, average: 1h}
      - {<<: *eu_no2, average: 1h}
      - {<<: *eu_o3, average: 1h}

  india:
    title: India National AQI
    gas_reference: us  # 25 °C
    classes:
      - {name: good, upto: 50, colour: "#00b050"}
      - {name: satisfactory, upto: 100, colour: "#92d050"}
      - {name: moderate, upto: 200, colour: "#ffff00"}
      - {name: poor, upto: 300, colour: "#ff9900"}
      - {name: very poor, upto: 400, colour: "#ff0000"}
      - {name: severe, upto: .inf, colour: "#c00000"}
    warn: poor
    steps: [50, 100, 200, 300, 400, 500]
    gaps: true
    index_rounding: half_up
    input_rounding: half_up
    needs: 3
    needs_one_of: [PM2.5, PM10]
    averages:
      mean: {hours: 24, needed: 16}
      max_8h: {hours: 8, needed: 6, starts: [0, 16], windows: 9}
      max_1h: {hours: 1, needed: 1, starts: [0, 23], windows: 16}
      1h: *1h
      8h: *8h
      24h: {hours: 24, needed: 16}
    # The last figure of each scale is unconfirmed: "severe" is taken to be as wide as "very poor".
    daily:
      - &in_pm25 {pollutant: PM2.5, average: mean, upper: [30, 60, 90, 120, 250, 380]}
      - &in_pm10 {pollutant: PM10, average: mean, upper: [50, 100, 250, 350, 430, 510]}
      - &in_so2 {pollutant: SO2, average: mean, upper: [40, 80, 380, 800, 1600, 2400]}
      - &in_no2 {pollutant: NO2, average: mean, upper: [40, 80, 180, 280, 400, 520]}
      - &in_co {pollutant: CO, average: max_8h, unit: mg/m³, digits: 1, upper: [1, 2, 10, 17, 34, 51]}
      - &in_o3
        pollutant: O3
        average: max_8h
        upper: [50, 100, 168, 208]
        then: &in_o3_1h {pollutant: O3, average: max_1h, first: 4, upper: [208, 748, 1288]}
    hourly:
      - {<<: *in_pm25, average: 24h}
      - {<<: *in_pm10, average: 24h}
      - {<<: *in_so2, average: 24h}
      - {<<: *in_no2, average: 24h}
      - {<<: *in_co, average: 8h}
      - {<<: *in_o3, average: 8h, then: {<<: *in_o3_1h, average: 1h}}

  who:
    title: WHO guideline levels (2021)
    # Not an index: the classes and colours are this project's. `upper` is the guideline and
    # interim target 1; `targets` are all the interim targets.
    classes:
      - {name: within the guideline, upto: 1, colour: "#9ecae1"}
      - {name: above the guideline, upto: 2, colour: "#fdae6b"}
      - {name: above interim target 1, upto: .inf, colour: "#a63603"}
    warn: above the guideline
    advises: false
    main_above: 1
    averages: *plain_averages
    daily:
      - &who_pm25 {pollutant: PM2.5, average: mean, upper: [15, 75], targets: [25, 37.5, 50, 75]}
      - &who_pm10 {pollutant: PM10, average: mean, upper: [45, 150], targets: [50, 75, 100, 150]}
      - &who_so2 {pollutant: SO2, average: mean, upper: [40, 125], targets: [50, 125]}
      - &who_no2 {pollutant: NO2, average: mean, upper: [25, 120], targets: [50, 120]}
      - &who_co {pollutant: CO, average: mean, unit: mg/m³, upper: [4, 7], targets: [7]}
      - &who_o3 {pollutant: O3, average: max_8h, upper: [100, 160], targets: [120, 160]}
    hourly:
      - {<<: *who_pm25, average: 24h}
      - {<<: *who_pm10, average: 24h}
      - {<<: *who_so2, average: 24h}
      - {<<: *who_no2, average: 24h}
      - {<<: *who_co, average: 24h}
      - {<<: *who_o3, average: 8h}
