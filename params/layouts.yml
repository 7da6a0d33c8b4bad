# What the reader knows about exports. docs/your-data.md explains each key.
# A file given as `--layouts mine.yml` has the same form: its lists are added to these, and its
# layouts are tried first. Names match whatever their case, accents and punctuation.
version: 1

variables:
  PM2.5: [pm2.5, pm25, pm 2.5, pm 25, pm2p5, pm2dot5, fine particulate matter, fine particles, fine particulates, fine suspended particulates, particulate matter 2.5 µm, particles 2.5 µm, partículas 2.5 µm, pienhiukkaset 2.5 µm, fsp, mp2.5, mp 2.5, mp25, 细颗粒物, 細懸浮微粒, 초미세먼지]
  PM10: [pm10, pm 10, pm10.0, respirable suspended particulates, particulate matter 10 µm, particles 10 µm, partículas 10 µm, hengitettävät hiukkaset 10 µm, rsp, mp10, mp 10, 可吸入颗粒物, 懸浮微粒, 미세먼지]
  SO2: [so2, so 2, sulphur dioxide, sulfur dioxide, schwefeldioxid, dioxyde de soufre, dióxido de azufre, dióxido de enxofre, biossido di zolfo, zwaveldioxide, dwutlenek siarki, 二氧化硫, 아황산가스]
  NO2: [no2, no 2, nitrogen dioxide, stickstoffdioxid, dioxyde d'azote, dióxido de nitrógeno, dióxido de nitrogênio, dióxido de azoto, biossido di azoto, stikstofdioxide, dwutlenek azotu, 二氧化氮, 이산화질소]
  CO: [co, carbon monoxide, kohlenmonoxid, monoxyde de carbone, monóxido de carbono, monossido di carbonio, koolmonoxide, tlenek węgla, 一氧化碳, 일산화탄소]
  O3: [o3, o 3, ozone, ozon, ozono, ozônio, 臭氧, 오존]
  temperature: [temperature, temp, t, at, tmp, amb temp, airtemp, temperatur, lufttemperatur, temperatura, temperatuur, 温度, 溫度, 气温, 気温, 기온]
  pressure: [pressure, pres, press, bp, barometric pressure, atmospheric pressure, atmos pres, luftdruck, pression, presión, pressione, pressão, 气压, 氣壓]
  dew_point: [dew point, dewpoint, dewp, dew point temperature, dew, taupunkt, point de rosée, punto de rocío, 露点]
  humidity: [humidity, rh, hum, humid, humi, relative humidity, relativehumidity, rel humidity, luftfeuchte, luftfeuchtigkeit, relative feuchte, humidité, humidité relative, humedad, humedad relativa, umidità, umidade, 湿度, 相对湿度, 相對濕度, 습도]
  rain: [rain, rainfall, rf, precipitation, precip, prcp, niederschlag, précipitations, pluie, precipitación, lluvia, pioggia, 降水量, 雨量]
  wind_direction: [wind direction, winddirection, modelled wind direction, wd, wdr, wdir, wind dir, wind direc, winddirec, windrichtung, direction du vent, dirección del viento, direzione del vento, 风向, 風向, 풍향]
  wind_speed: [wind speed, windspeed, modelled wind speed, ws, wsp, wspd, wspm, windgeschwindigkeit, vitesse du vent, velocidad del viento, velocità del vento, 风速, 風速, 풍속]
  cloud_cover: [cloud cover, cloudcover, total cloud cover, cloudiness, clouds, tcc, bedeckungsgrad, nébulosité, nubosidad]
  radiation: [radiation, shortwave radiation, solar radiation, global radiation, solar, sr, ghi, globalstrahlung, rayonnement, radiación solar]
  boundary_layer_height: [boundary layer height, planetary boundary layer height, mixing height, mixing layer height, blh, pblh]

# Whole headers, the most telling first.
roles:
  station: [station name, site name, location name, local site name, station, site, stationsname, messstation, messstelle, nom site, nom station, nom estació, estación, estação, stazione, nome stazione, stacja, kod stacji, istasyon, станция, 站点, 站点名称, 监测点, 測站, 測定局, 測定局コード, meetlocatie, meetlocatie id, 측정소명, station code, station id, id station, station number, stationscode, site code, site id, naps id, code site, codi eoi, id sensore, 측정소코드, standort, location, location id, monitor, monitor name, sensor name, sensor id, sensor index, sensor, device name, device id, device, serial number, mac address, node id, kod stanowiska, city, 城市, name]
  instrument: [instrument, instrument id, poc, sampling point, sampling point id, sensors id, channel]
  latitude: [latitude, lat, site latitude, latitud, breite]
  longitude: [longitude, lon, lng, long, site longitude, longitud, länge]
  parameter: [parameter, id parameter, parameter name, Parameter.ParameterCode, parameters, param, pollutant, pollutant name, pollutant id, air pollutant, species, variable, component, formula, schadstoff, komponente, polluant, contaminante, magnitud, parámetro, poluente, inquinante, wskaźnik, 污染物, 測項, 项目, type]
  value: [value, concentration, conc, measurement, sample measurement, reading, result, raw value, messwert, wert, valeur, valor, valore, waarde, concentración, wartość, 浓度, 濃度, 数值]
  unit: [unit, units, unit name, parameter units, units of measure, unit of measure, unit of measurement, conc unit, uom, einheit, unité, unité de mesure, unidad, unidades, unitats, unidade, unità di misura, jednostka, 单位, 單位]
  flag: [flag, flags, status, qc, qa, qc flag, qa flag, qc name, qc code, quality, quality flag, quality code, data flag, valid, is valid, validity, invalid, is invalid, flagged, validité, validez, gültig, stato, estado, 状态]
  duration: [duration, sample duration, averaging time, averaging period, agg type, averaging, aggregation, art der auswertung, zeitbezug, intervall, mittelungszeit]
  zone: [timezone, tz, utc offset, gmt offset, timezone abbreviation, utc offset seconds]
  issued: [issued, issued at, issued utc, issue time, issue date, init time, initialization time, forecast reference time, reference time, model run, run time]
  year: [year, yr, yyyy, jahr, année, año, anno, rok, 年]
  month: [month, mon, mo, monat, mois, mes, mese, 月]
  day: [day, dd, tag, jour, día, giorno, 日]
  minute: [minute, min, minutes, minuto, 分]
  am_pm: [am/pm]

words:
  # A time column's header has a `time` word, and otherwise only words of the next five lists.
  time: [time, date, datetime, timestamp, stamp, ts, dt, epoch, unixtime, created at, start, begin, from, end, to, utc, gmt, local, hour, hr, datum, zeit, uhrzeit, zeitpunkt, zeitstempel, startzeit, endzeit, stunde, von, bis, heure, horodatage, début, fin, fecha, hora, fechahora, data, ora, dataora, tijd, datumtijd, uur, czas, godzina, tid, tarih, saat, дата, время, 日期, 时间, 時間, 日時, 時刻, 年月日, 时, 時, 小时, 监测时间, 監測日期, 監測時間, 측정일시, 날짜, 일시, 시간]
  start: [start, begin, beginning, starting, from, von, startzeit, début, inicio, inizio]
  end: [end, ending, to, till, until, bis, ende, endzeit, fin, fine]
  utc: [utc, gmt, z]
  local: [local, locale, lokal]
  time_filler: [lt, lst, standard, and, of, de, y, e, et, und, i, и, period, interval, sample, measurement, reading, observation, observed, obs, unix, iso, s, ms, yyyy, yy, mm, dd, hh, hh24, mi, ss, yyyymmdd, yymmdd, hhmm, ist, mez]
  # Beside a variable's name, these change nothing ...
  filler: [conc, concentration, concentrations, value, level, mass, raw, mean, avg, average, hourly, hour, 1h, 1hr, 1 h, 1 hr, 1 hour, one hour, ein stunden mittelwert, 88101, 88502, 81102, 85101, measured, particulate matter, particulates, particles, feinstaub, in, of, air, ambient, outdoor, relative, surface, 2m, 10m, scalar, resultant, gt, principal, local conditions, lc, stp, ref eq, bam, teom, fdms, fem, stundenmittel, 浓度, 濃度]
  # ... and these make it something other than the concentration.
  not_a_reading: [nowcast, 8 hours, 24 hours, eight hour, acht stunden, 8 stunden, 24 stunden, 8smw, 1tmwgl, category, 24h, 24hr, 24 h, 24 hr, 24 hour, 8h, 8hr, 8 h, 8 hr, 8 hour, 4h, rolling, running, moving, floating, gleitend, gleitender, gleitendes, glissante, media móvil, media mobile, max, min, maximum, minimum, std, stdev, sd, count, ratio, uncertainty, error, limit, forecast, predicted, pred, modelled, lag, lag1, volatile, nonvolatile, coarse, oxides, nox, pt08, signal, mv, volts, voltage, we, ae, co 2, pm10 2.5, pm2.5 10]
  # Words that tell sensors or processing steps apart, so name no station.
  variant: [a, b, ch, channel, sensor, opc, pms, sds, sds011, sps, sps30, env, environmental, atm, standard, cf, cf1, alt, corr, corrected, uncorrected, cal, calibrated, adjusted, scaled, final, validated, provisional, ref, reference, indoor, dry, wet, left, right, primary, secondary, median, epa, mittel, mittelwert, geprüft, ungeprüft, roh, rohwert, registros, validados, no validados, preliminares]
  index: [aqi, iaqi, eaqi, caqi, daqi, naqi, usaqi, aqius, aqhi, index, subindex, indice, luftqualitätsindex, 指数]
  # Cells that name an averaging; those of the last two lists last more than an hour.
  mean: [mean, average, avg, mittel, mittelwert, stundenmittel, stundenmittelwert, moyenne, media, promedio, hourly]
  running: [rolling, running, moving, floating, gleitend, gleitender, gleitendes, glissante, móvil, eight hour, acht stunden, 8smw]
  daily: [daily, tagesmittel, tagesmittelwert, tagesmaxima, journalière, diaria, diario, giornaliera]
  yes_is_valid: [valid, validity, validité, validez, gültig]
  yes_is_invalid: [invalid, flagged]
  # What is left of a unit that is not in the table, or not a mass.
  other_unit: [m3, cm3, m2, cm2, dobson, dl, ml, l, ft3, ppt]
  # Units that cannot be converted, where nothing else stands beside the pollutant's name.
  odd_unit: [du, mg, ng, mol, umol, mmol, molec, pct, percent, vol, pptv, ppbc, ppmc, psi, api, ica, iqa]
  # Headers that count rows, so are no station's column.
  row_number: [id, row, nr, s no, sr no, sl no, unnamed 0]
  # Headers that tell apart two stations with one name.
  place: [station code, station id, station number, stationscode, site code, site id, naps id, code site, 측정소코드, location id, city, 城市]
  hour_ending: [hour ending, hour end, time ending, end of the hour, end of hour]

# A header of these words alone may name stations, so a column that varies under it is asked about.
places:
  where: [station, stn, site, location, loc, place, borough, district, ward, town, village, city, municipality, county, neighbourhood, neighborhood, suburb, locality, area, region, street, address, monitor, logger, box, node, standort, ort, stadt, bezirk, gemeinde, ville, commune, lieu, ciudad, municipio, barrio, comune, località, cidade]
  where_filler: [name, id, code, "no", nr, num, number, ref, label, monitoring, sampling, measuring, of, the]

months:
  1: [jan, ene, gen]
  2: [feb, fev]
  3: [mar, mrz, mrt]
  4: [apr, abr, avr]
  5: [may, mai, mag, mei]
  6: [jun, juin, giu]
  7: [jul, juil, lug]
  8: [aug, ago, aou]
  9: [sep, set]
  10: [oct, okt, ott, out]
  11: [nov]
  12: [dec, dez, dic]

# Abbreviations with one meaning, in hours from UTC.
zones: {z: 0, utc: 0, gmt: 0, bst: 1, cet: 1, cest: 2, mez: 1, mesz: 2, eet: 2, eest: 3, est: -5, edt: -4, cdt: -5, mst: -7, mdt: -6, pst: -8, pdt: -7, jst: 9, kst: 9, hkt: 8, sgt: 8, aest: 10, aedt: 11, nzst: 12, nzdt: 13}

flags:
  valid: [valid, validated, v, ok, good, pass, passed, normal, verified, ratified, r, provisional, p, valide, válido, valido, gültig, provisorisch, bereinigt, va, 有效]
  invalid: [invalid, i, "n", missing, bad, fail, failed, fault, error, suspect, rejected, not valid, no data, nodata, calibration, calib, cal, maintenance, maint, zero, span, offline, invalide, inválido, non valido, ungültig, 无效]

missing: [-99, -99.9, -99.99, -200, -999, -999.9, -999.99, -9999, -9999.9, -99999, 9999, 9999.9, 99999, 999999]

# Possible values, in aqlib's units: wide enough for noise below zero and for any dust storm or fire.
ranges:
  PM2.5: &pollutant [-50, 100000]
  PM10: *pollutant
  SO2: *pollutant
  NO2: *pollutant
  O3: *pollutant
  CO: [-1000, 1000000]
  temperature: [-90, 80]
  dew_point: [-90, 60]
  pressure: [300, 1200]
  humidity: [0, 110]
  rain: [0, 2000]
  wind_direction: [0, 360]
  wind_speed: [0, 120]
  cloud_cover: [0, 100]
  radiation: [-50, 2000]
  boundary_layer_height: [0, 10000]

# To aqlib's unit: (reading + add) × times. Units `by_volume` are ppb, which gases.yml converts.
units:
  µg/m³: {of: [pollutant], names: [ug/m3, Âµg/mÂ³, Âµg/m3, Î¼g/mÂ³, Î¼g/m3, ug/cu m, u g/m3, ugm3, ugm-3, ug.m-3, ug/m^3, ug per m3, mcg/m3, microg/m3, micrograms/cubic meter, micrograms per cubic meter, micrograms per cubic metre, ug/nm3, 微克/立方米, мкг/м3]}
  mg/m³: {of: [pollutant], times: 1000, names: [mg/m3, mgm3, mgm-3, mg.m-3, mg per m3, milligrams/cubic meter, mg/nm3, 毫克/立方米, мг/м3]}
  10µg/m³: {of: [pollutant], times: 10, names: []}
  ng/m³: {of: [pollutant], times: 0.001, names: [ngm-3]}
  ppb: {of: [pollutant], by_volume: true, names: [ppb, ppbv, parts per billion, nmol/mol, 0.001ppm, 0.001 ppm]}
  pphm: {of: [pollutant], by_volume: true, times: 10, names: [pphm, 0.01ppm, 0.01 ppm]}
  0.1ppm: {of: [pollutant], by_volume: true, times: 100, names: [0.1 ppm]}
  ppm: {of: [pollutant], by_volume: true, times: 1000, names: [ppm, ppmv, parts per million, umol/mol]}
  °C: {of: [temperature, dew_point], names: [c, tmpc, dwpc, degc, deg c, oc, celsius, degree c, degrees c, degrees celsius, degrees centigrade]}
  °F: {of: [temperature, dew_point], add: -32, times: 0.5555555555555556, names: [f, tmpf, dwpf, degf, deg f, fahrenheit, degrees f, degrees fahrenheit]}
  K: {of: [temperature, dew_point], add: -273.15, names: [k, kelvin]}
  hPa: {of: [pressure], names: [hpa, mb, mbar, millibar, millibars]}
  kPa: {of: [pressure], times: 10, names: [kpa]}
  Pa: {of: [pressure], times: 0.01, names: [pa, pascal]}
  mmHg: {of: [pressure], times: 1.333224, names: [mmhg, mm hg]}
  inHg: {of: [pressure], times: 33.86389, names: [inhg, in hg]}
  "%": {of: [humidity, cloud_cover], names: [percent, pct, percent relative humidity]}
  oktas: {of: [cloud_cover], times: 12.5, names: [okta, octas, achtel]}
  W/m²: {of: [radiation], names: [w/m2, wm-2, w m-2, w/mt2, watts/m2]}
  m: {of: [boundary_layer_height], names: [meters, metres]}
  ft: {of: [boundary_layer_height], times: 0.3048, names: [feet]}
  mm: {of: [rain], names: [mm, mm/h, mm/m2, millimeters]}
  inches: {of: [rain], times: 25.4, names: [in, inch, inches]}
  degrees: {of: [wind_direction], names: [deg, degree, degrees, degrees compass, degtn, grad]}
  m/s: {of: [wind_speed], names: [m/s, ms, ms-1, m s-1, mps, m/sec, meters/second]}
  km/h: {of: [wind_speed], times: 0.2777777777777778, names: [km/h, kmh, kph, km/hr]}
  mph: {of: [wind_speed], times: 0.44704, names: [mph, mp/h, miles/hour]}
  knots: {of: [wind_speed], times: 0.514444, names: [knots, kt, kts, kn]}

# A layout applies to a file that has all of its `headers` and, above them, its `title`.
layouts:
  # What `aqlib.read` returns and `aq simulate` writes, or some of its columns.
  aqlib:
    headers: [station, time]
    only_headers: [station, time, issued, latitude, longitude, timezone, PM2.5, PM10, SO2, NO2, CO, O3, temperature, pressure, dew_point, humidity, rain, wind_direction, wind_speed, cloud_cover, radiation, boundary_layer_height]
    stamp: start
  aqlib-weather:
    headers: [time]
    only_headers: [time, issued, latitude, longitude, timezone, temperature, pressure, dew_point, humidity, rain, wind_direction, wind_speed, cloud_cover, radiation, boundary_layer_height]
    stamp: start
  open-meteo:
    headers: [time]
    title: utc_offset_seconds
    columns: {rain: [precipitation (mm), precipitation (inch)]}
    stamp: start
    preceding_interval: [rain, radiation]
  # Airport weather. Both services give UTC unless asked for a zone.
  iem-asos:
    headers: [station, valid]
    any_header: [tmpf, tmpc, sknt, drct]
    columns: {time: valid, temperature: [tmpf, tmpc], dew_point: [dwpf, dwpc], humidity: relh, wind_direction: drct, wind_speed: sknt, pressure: mslp}
    units: {wind_speed: knots, pressure: hPa}
    clock: utc
    stamp: start
  meteostat:
    headers: [temp, rhum, wdir, wspd]
    columns: {dew_point: dwpt, humidity: rhum}
    units: {temperature: °C, dew_point: °C, wind_speed: km/h, pressure: hPa, rain: mm}
    clock: utc
    stamp: start
  airnow-embassy:
    headers: [Date (LT), Raw Conc., QC Name]
    columns: {value: [Raw Conc.]}
    stamp: end
    skips_hour_like: America/New_York
  stateair:
    headers: [Date (LST), Value, QC Name]
    clock: standard
    date_order: mdy
    skips_hour_like: America/New_York
  cpcb:
    headers: [From Date, To Date]
    title: central pollution control board
    timezone: Asia/Kolkata
    date_order: dmy
    gas_reference: us
    units: &cpcb {PM2.5: µg/m³, PM10: µg/m³, SO2: µg/m³, NO2: µg/m³, O3: µg/m³, CO: mg/m³}
  defra:
    headers: [Date, Time, Status]
    title: GMT hour ending
    stations_above_header: true
    timezone: Europe/London
    clock: utc
    stamp: end
    date_order: dmy
    gas_reference: eu
    flags: {valid: ["N"], invalid: [S]}
  eea-csv:
    headers: [AirQualityStationEoICode, DatetimeBegin, Concentration]
    columns: {station: [AirQualityStationEoICode], parameter: [AirPollutant], flag: [Validity]}
    flags: &eea {valid: [1, 2, 3, 4], invalid: [-1, -99]}
    gas_reference: eu
    # The EEA gives all times in UTC+1. These are the standard times of each country's mainland.
    country_zones: &europe
      "+00:00": [GB, IE, IS, PT]
      "+01:00": [AD, AL, AT, BA, BE, CH, CZ, DE, DK, ES, FR, GI, HR, HU, IT, LI, LU, ME, MK, MT, NL, "NO", PL, RS, SE, SI, SK, XK]
      "+02:00": [BG, CY, EE, FI, GR, LT, LV, RO, UA]
      "+03:00": [TR]
  eea-parquet:
    headers: [Samplingpoint, Pollutant, Start, End, Validity]
    columns: {station: [Samplingpoint], instrument: [Samplingpoint]}
    # The station's European code, or an Austrian or Spanish one's national code.
    station_pattern: '(AT/SPO\.\w+\.\w+|[A-Z]{2}(?:[A-Z]{2}\d{3}|\d{4}[A-Z]|\d{5})|SP_\d{8})'
    parameters: {6001: PM2.5, 5: PM10, 1: SO2, 8: NO2, 10: CO, 7: O3}
    offset: 1
    country_zones: *europe
    gas_reference: eu
    flags: *eea
  epa-airdata:
    headers: [State Code, County Code, Parameter Code, POC, Sample Measurement]
    columns:
      station: [Site Name, State Code + County Code + Site Num, State Code + County Code + Site Number]
      instrument: [State Code + County Code + Site Number + Parameter Code + POC, Parameter Code + POC]
      parameter: [Parameter Code]
    parameters: {88101: PM2.5, 88502: PM2.5, 81102: PM10, 85101: PM10, 42401: SO2, 42602: NO2, 42101: CO, 44201: O3, 62101: temperature, 64101: pressure, 62103: dew_point, 62201: humidity, 61103: wind_speed, 61104: wind_direction}
    clock: standard
    stamp: start
    date_order: mdy
  openaq-explorer:
    headers: [location_id, parameter, value, datetimeUtc]
    stamp: end
  openaq-archive:
    headers: [location_id, sensors_id, datetime, parameter, value]
    columns: {station: [location]}
    stamp: end
  purpleair:
    headers: [time_stamp]
    any_header: &purpleair [pm2.5_atm, pm2.5_alt, pm2.5_cf_1, pm2.5_atm_a, pm2.5_cf_1_a, pm2.5_alt_a, pm2.5_atm_b, pm2.5_cf_1_b]
    columns: {PM2.5: *purpleair, PM10: [pm10.0_atm, pm10.0_cf_1]}
    clock: utc
    correction: purpleair
    units: &purpleair_units {PM2.5: µg/m³, PM10: µg/m³, temperature: °F, pressure: hPa}
  purpleair-legacy:
    headers: [created_at, PM2.5_ATM_ug/m3]
    columns: {PM2.5: [PM2.5_ATM_ug/m3], PM10: [PM10_ATM_ug/m3, PM10.0_ATM_ug/m3, PM10.0_CF1_ug/m3]}
    correction: purpleair
  sensor-community:
    headers: [sensor_id, sensor_type, timestamp]
    columns: {station: [sensor_id], PM2.5: [P2], PM10: [P1]}
    clock: utc
    units: {PM2.5: µg/m³, PM10: µg/m³, temperature: °C, pressure: Pa}
  uci-beijing:
    headers: [year, month, day, hour, DEWP, wd, WSPM, station]
    timezone: "+08:00"
    gas_reference: china
    clock: standard
    units: {PM2.5: µg/m³, PM10: µg/m³, SO2: µg/m³, NO2: µg/m³, CO: µg/m³, O3: µg/m³, temperature: °C, dew_point: °C, pressure: hPa, rain: mm, wind_speed: m/s}
  uci-italy:
    headers: [CO(GT), NO2(GT)]
    date_order: dmy
    gas_reference: eu
    units: {CO: mg/m³, NO2: µg/m³, temperature: °C}
  # What openair's importAURN() returns, then its example data and files modelled on that.
  openair-aurn:
    headers: [date, site, code]
    any_header: [nox, nv10, nv2.5, air_temp]
    timezone: Europe/London
    clock: utc
    stamp: start
    gas_reference: eu
    units: {<<: *cpcb, temperature: °C, wind_speed: m/s}
  openair:
    headers: [date, ws, wd, nox, no2, o3, pm10, so2, co, pm25]
    date_order: dmy
    units: {PM2.5: µg/m³, PM10: µg/m³, NO2: ppb, O3: ppb, SO2: ppb, CO: ppm, wind_speed: m/s}
  # The rest follow descriptions or excerpts of these downloads.
  madrid:
    headers: [PROVINCIA, MUNICIPIO, ESTACION, MAGNITUD, H01, V01]
    columns: {station: [PROVINCIA + MUNICIPIO + ESTACION]}
    parameters: {9: PM2.5, 10: PM10, 1: SO2, 8: NO2, 6: CO, 14: O3}
    flags: {valid: [T]}
    gas_reference: eu
    units: *cpcb
  taiwan:
    headers: [測站, 日期, 測項]
    invalid_suffixes: ["#", "*", x, A]
    timezone: Asia/Taipei
    units: {PM2.5: µg/m³, PM10: µg/m³, SO2: ppb, NO2: ppb, O3: ppb, CO: ppm}
  british-columbia:
    headers: [DATE_PST, EMS_ID]
    columns: {time: DATE_PST}
    timezone: "-08:00"
    clock: standard
    stamp: end
    missing: [-6999]
    units: {PM2.5: µg/m³, PM10: µg/m³, SO2: ppb, NO2: ppb, O3: ppb, CO: ppm, temperature: °C}
  # Mexico City's SIMAT, whose `unit` is a code: 1 for ppb, 2 for µg/m³ and 15 for ppm.
  simat:
    headers: [date, id_station, id_parameter, unit]
    timezone: "-06:00"
    stamp: end
    date_order: dmy
    units: {PM2.5: µg/m³, PM10: µg/m³, SO2: ppb, NO2: ppb, O3: ppb, CO: ppm, temperature: °C, humidity: "%", wind_speed: m/s, wind_direction: degrees}
  hong-kong:
    title: CO which is in 10µg/m3
    <<: &hong_kong
      timezone: Asia/Hong_Kong
      stamp: end
      date_order: dmy
      units: {<<: *cpcb, CO: 10µg/m³}
  hong-kong-untitled:
    headers: [DATE, HOUR, STATION]
    any_header: [FSP, RSP]
    <<: *hong_kong
  airkorea:
    headers: [측정소명, 측정일시]
    timezone: Asia/Seoul
    stamp: end
    units: {PM2.5: µg/m³, PM10: µg/m³, SO2: ppm, NO2: ppm, O3: ppm, CO: ppm}
  taiwan-aqi:
    headers: [sitename, county]
    any_header: [publishtime, datacreationdate, pm2.5_avg]
    columns: {time: [publishtime, datacreationdate], PM2.5: [pm2.5], PM10: [pm10], SO2: [so2]}
    stamp: end
    timezone: Asia/Taipei
    units: {PM2.5: µg/m³, PM10: µg/m³, SO2: ppb, NO2: ppb, O3: ppb, CO: ppm}
    # `status` is the index's category.
    flags: {valid: [良好, 普通, 對敏感族群不健康, 對所有族群不健康, 非常不健康, 危害, Moderate, Unhealthy for Sensitive Groups, Unhealthy, Very Unhealthy, Hazardous], invalid: [設備維護]}
  seoul-summary:
    headers: [Measurement date, Station code, Address]
    <<: &seoul
      timezone: Asia/Seoul
      missing: [-1]
      units: {PM2.5: µg/m³, PM10: µg/m³, SO2: ppm, NO2: ppm, O3: ppm, CO: ppm}
  seoul:
    headers: [Measurement date, Station code, Item code, Average value]
    columns: {parameter: [Item code], value: [Average value], flag: [Instrument status]}
    parameters: {9: PM2.5, 8: PM10, 1: SO2, 3: NO2, 5: CO, 6: O3}
    flags: {valid: [0], invalid: [1, 2, 4, 8, 9]}
    <<: *seoul
  # Kaggle's city_hour and station_hour, which are compiled from CPCB.
  india-compiled:
    headers: [Datetime, NH3, Benzene, Toluene, AQI_Bucket]
    timezone: Asia/Kolkata
    units: *cpcb
  # `Value` is the NowCast, a weighted mean of up to 12 hours.
  airnow-api:
    headers: [UTC, Parameter, RawConcentration]
    first_row: '(?x) (?P<Latitude>-?[\d.]+) \| (?P<Longitude>-?[\d.]+) \| (?P<UTC>[-\d]{10}T\d\d:\d\d)
      \| (?P<Parameter>[A-Z][A-Z\d.]+) \| (?P<Value>-?[\d.]+) \| (?P<Unit>[A-Z][A-Z/3]+)
      (?: \| (?P<RawConcentration>-?[\d.]+) )?? (?: \| (?P<AQI>-?\d+) \| (?P<Category>-?\d+) )?
      (?: \| (?P<SiteName>[^|]*) \| (?P<Agency>[^|]*) \| (?P<AQS>[^|]*) \| (?P<SiteCode>[^|]*) )?'
    columns: &airnow
      value: [RawConcentration]
      station: [SiteName, Latitude + Longitude]
      instrument: [SiteCode]
      latitude: [Latitude]
      longitude: [Longitude]
    stamp: start
  airnow-api-nowcast:
    headers: [Latitude, Longitude, UTC, Parameter, Value, Unit]
    only_headers: [Latitude, Longitude, UTC, Parameter, Value, Unit, AQI, Category, SiteName, Agency, AQS, SiteCode]
    columns: *airnow
    stamp: start
    refusal: >-
      AirNow's values of PM2.5, PM10 and ozone are NowCasts, which average up to 12 hours. Download
      with includerawconcentrations=1 or, to read them as they are, give --columns value=Value
  airnow-tech:
    headers: [Param, POC, QC Code]
    columns: {instrument: [Param + POC], parameter: [Param]}
    parameters: {RHUM: humidity, BARPR: pressure, RWS: wind_speed, RWD: wind_direction}
    # 0 to 3: valid, adjusted, averaged, interpolated. 4 to 9: suspect, estimated, missing, invalid.
    flags: {valid: [0, 1, 2, 3], invalid: [4, 5, 6, 7, 8, 9]}
    clock: standard
    stamp: start
    date_order: mdy
  airgradient:
    headers: [Local Date/Time, UTC Date/Time, PM2.5 (μg/m³) corrected]
    columns:
      PM2.5: [PM2.5 (μg/m³) corrected]
      temperature: [Temperature (°C) corrected]
      humidity: [Humidity (%) corrected]
  # `.value` is calibrated where Clarity has a calibration; `.raw` never is.
  clarity:
    headers: [datasourceId, startOfPeriod, pm2_5ConcMass1HourMean.value]
    columns:
      station: datasourceId
      latitude: locationLatitude
      longitude: locationLongitude
      PM2.5: pm2_5ConcMass1HourMean.value
      PM10: pm10ConcMass1HourMean.value
      NO2: no2Conc1HourMean.value
  quantaq:
    headers: [timestamp, timestamp_local, sn]
    columns: {time: timestamp, station: sn}
    clock: utc
  purpleair-card:
    headers: [UTCDateTime, mac_address, pm2_5_atm]
    columns: {PM2.5: [pm2_5_atm], PM10: [pm10_0_atm], temperature: [current_temp_f], humidity: [current_humidity]}
    correction: purpleair
    units: *purpleair_units
  # PurpleAir's columns, saved under another time column.
  purpleair-other:
    any_header: *purpleair
    columns: {PM2.5: *purpleair, PM10: [pm10.0_atm, pm10.0_cf_1]}
    correction: purpleair
    units: {PM2.5: µg/m³, PM10: µg/m³}
