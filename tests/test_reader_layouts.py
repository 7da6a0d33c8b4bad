"""Files in the shapes that networks publish, written here with known values."""

# ruff: noqa: E501, W293

import gzip

import numpy as np
import pandas as pd
import pytest

import aqlib
from aqlib.errors import InputError
from aqlib.reader import inspect

NO2, O3, CO = 1.8805, 1.9619, 1.1449  # µg/m³ a ppb at 25 °C

# A file's text, then every valid reading in it: station, time, variable, value.
CASES = {
    "headers whose digits look like a date, under a title": (
        "Hourly Averages Time Range: 15/03/2024 00:00 to 16/03/2024 00:00\n"
        "Date,Time,Ayr PM2.5 1h average [µg/m³],Bute PM2.5 1h average [µg/m³],Bute NO2 mean 1h [pphm]\n"
        "15/03/2024,24:00,5,6,1\n",
        [("Ayr", "15 23", "PM2.5", 5), ("Bute", "15 23", "PM2.5", 6), ("Bute", "15 23", "NO2", 10 * NO2)],
    ),
    "units joined to names, fractions of a ppm, and the clock before the date": (
        "Time,NO2ppb,PM10ug/m3,CO(0.1ppm),O3(0.001ppm)\n07:00 15/03/2024,10,5,3,20\n",
        [
            ("site", "15 07", "NO2", 10 * NO2),
            ("site", "15 07", "PM10", 5),
            ("site", "15 07", "CO", 300 * CO),
            ("site", "15 07", "O3", 20 * O3),
        ],
    ),
    "a running mean and a column density are not readings": (
        "Datum;Feinstaub (PM₁₀) stündlich gleitendes Tagesmittel in µg/m³;Ozon (O₃) Ein-Stunden-Mittelwert in µg/m³;NO2 (µmol/m²)\n"
        "15.03.2024 07:00;5;40;90\n",
        [("site", "15 07", "O3", 40)],
    ),
    "namesakes that measure different pollutants": (
        "Station,City,Time,Parameter,Value\nCentro,Lima,2024-03-15 07:00,pm25,5\n"
        "Centro,Quito,2024-03-15 07:00,o3,40\nSur,Lima,2024-03-15 07:00,o3,30\n",
        [
            ("Centro (Lima)", "15 07", "PM2.5", 5),
            ("Centro (Quito)", "15 07", "O3", 40),
            ("Sur", "15 07", "O3", 30),
        ],
    ),
    "one code with two spellings of its city": (
        "NAPS ID,City,Time,O3\n7,Montreal,2024-03-15 07:00,5\n7,Montréal,2024-03-15 08:00,6\n",
        [("7", "15 07", "O3", 5), ("7", "15 08", "O3", 6)],
    ),
    "a row counter beside columns of stations": (
        "Hourly PM10\nUnnamed: 0,Time,Leeds,NO\n0,2024-03-15 07:00,5,6\n",
        [("Leeds", "15 07", "PM10", 5), ("NO", "15 07", "PM10", 6)],
    ),
    "compass points in words": (
        "Time,NO2,Wind direction\n2024-03-15 07:00,5,North-East\n",
        [("site", "15 07", "NO2", 5), ("site", "15 07", "wind_direction", 45)],
    ),
    "seoul summary": (
        "Measurement date,Station code,Address,NO2,PM2.5\n2024-03-15 07:00,101,x,0.01,-1\n",
        [("101", "15 07", "NO2", 10 * NO2)],
    ),
    "seoul by item": (
        "Measurement date,Station code,Item code,Average value,Instrument status\n"
        "2024-03-15 07:00,101,3,0.01,0\n2024-03-15 07:00,101,9,985,9\n",
        [("101", "15 07", "NO2", 10 * NO2)],
    ),
    "taiwan's index file": (
        "sitename,county,aqi,status,o3,pm2.5,publishtime,pm2.5_avg\n"
        "新竹,x,40,良好,10,5,2024-03-15 07:00,9\n新竹,x,60,普通,,6,2024-03-15 08:00,9\n",
        [("新竹", "15 06", "O3", 10 * O3), ("新竹", "15 06", "PM2.5", 5), ("新竹", "15 07", "PM2.5", 6)],
    ),
    "india compiled": (
        "City,Datetime,NH3,CO,Benzene,Toluene,AQI_Bucket\nDelhi,2024-03-15 07:00,1,1.2,,,Poor\n",
        [("Delhi", "15 07", "CO", 1200)],
    ),
    "airnow api, not its nowcast": (
        "UTC,Parameter,Unit,Value,RawConcentration\n2024-03-15T07:00,PM2.5,UG/M3,9,5\n",
        [("site", "15 07", "PM2.5", 5)],
    ),
    "airnow api, with no header row": (
        '"36.7","-119.7","2024-03-15T07:00","PM2.5","9.0","UG/M3","5.0","38","1","Garland","X","06","840"\n'
        '"36.7","-119.7","2024-03-15T07:00","OZONE","9.0","PPB","10.0","8","1","Garland","X","06","840"\n',
        [("Garland", "15 07", "PM2.5", 5), ("Garland", "15 07", "O3", 10 * O3)],
    ),
    "airnow-tech": (
        "Agency,Site,Site AQS,Param,Param AQS,POC,Date (LST),Time (LST),Value,Unit,QC Code\n"
        "X,Elm,1,PM2.5-88101,88101,3,03/15/24,07:00,5,UG/M3,0\nX,Elm,1,PM2.5-88101,88101,3,03/15/24,08:00,985,UG/M3,9\n",
        [("Elm", "15 07", "PM2.5", 5)],
    ),
    "openair's aurn table, with volatile fractions": (
        "site,code,date,co,nox,no2,pm10,v10,nv10\nElm,E1,2024-03-15 07:00:00,0.3,9,8,7,1.5,5.5\n",
        [("Elm", "15 07", "CO", 300), ("Elm", "15 07", "NO2", 8), ("Elm", "15 07", "PM10", 7)],
    ),
    "hong kong, with no title": (
        "DATE,HOUR,STATION,CO,FSP\n15/3/2024,1,CENTRAL,70,20\n",
        [("CENTRAL", "15 00", "CO", 700), ("CENTRAL", "15 00", "PM2.5", 20)],
    ),
    "airgradient, corrected": (
        "Location Name,Local Date/Time,UTC Date/Time,PM2.5 (μg/m³) raw,PM2.5 (μg/m³) corrected\n"
        "School,2024-03-15 07:00:00,2024-03-15T00:00:00.000Z,9,5\n",
        [("School", "15 07", "PM2.5", 5)],
    ),
    "purpleair card": (
        "UTCDateTime,mac_address,current_temp_f,pm2_5_cf_1,pm2_5_atm,pm2_5_atm_b\n"
        "2024/03/15T07:00:00z,a:b,50,9,5,6\n",
        [("a:b", "15 07", "PM2.5", 0.524 * 5.5 + 1.44), ("a:b", "15 07", "temperature", 10)],
    ),
    "epa airdata, two sites and two instruments": (
        """"State Code","County Code","Site Num","Parameter Code","POC","Parameter Name","Date Local","Time Local","Date GMT","Time GMT","Sample Measurement","Units of Measure","Qualifier"
"06","037","0002","88101",1,"PM2.5 - Local Conditions","2024-03-15","00:00","2024-03-15","08:00",5,"Micrograms/cubic meter (LC)",""
"06","037","0002","88101",1,"PM2.5 - Local Conditions","2024-03-15","01:00","2024-03-15","09:00",-1,"Micrograms/cubic meter (LC)","MD"
"06","037","0002","88101",3,"PM2.5 - Local Conditions","2024-03-15","00:00","2024-03-15","08:00",50,"Micrograms/cubic meter (LC)",""
"06","037","0002","44201",3,"Ozone","2024-03-15","00:00","2024-03-15","08:00",0.03,"Parts per million",""
"06","059","0002","62101",1,"Outdoor Temperature","2024-03-15","00:00","2024-03-15","08:00",50,"Degrees Fahrenheit",""
"06","059","0002","42602",1,"Nitrogen dioxide (NO2)","2024-03-15","00:00","2024-03-15","08:00",10,"Parts per billion",""
""",
        [
            ("06-037-0002", "15 00", "PM2.5", 5),
            ("06-037-0002", "15 01", "PM2.5", -1),
            ("06-037-0002", "15 00", "O3", 30 * O3),
            ("06-037-0002 (88101-3)", "15 00", "PM2.5", 50),
            ("06-059-0002", "15 00", "NO2", 10 * NO2),
            ("06-059-0002", "15 00", "temperature", 10),
        ],
    ),
    "defra site file": (
        """Data supplied by UK-AIR on 1/4/2024
All Data GMT hour ending
Status: R =Ratified P=Provisional,P*=As supplied
,,Leeds Centre,,,,,,,,,,,
Date,time,PM<sub>2.5</sub> particulate matter (Hourly measured),status,unit,Volatile PM<sub>2.5</sub> (Hourly measured),status,unit,Nitrogen oxides as nitrogen dioxide,status,unit,Carbon monoxide,status,unit
 
15-03-2024,23:00,7,R,ugm-3 (Ref.eq),1,S,ugm-3,99,R,ugm-3,0.2,P*,mgm-3
15-03-2024,24:00,8,S,ugm-3 (TEOM FDMS),1,R,ugm-3,99,R,ugm-3,0.3,N,mgm-3
""",
        [
            ("Leeds Centre", "15 22", "PM2.5", 7),
            ("Leeds Centre", "15 22", "CO", 200),
            ("Leeds Centre", "15 23", "CO", 300),
        ],
    ),
    "defra, sites side by side": (
        """All Data GMT hour ending
Site Name,,Leeds,,,,York,
Date,Time,Ozone,Status,Nitrogen dioxide,Status,Ozone,Status
2024-03-15,01:00:00,1,V ugm-3,2,V ugm-3,3,V ugm-3
2024-03-15,02:00:00,No data,V ugm-3,4,S ugm-3,5,V ugm-3
End
""",
        [
            ("Leeds", "15 00", "O3", 1),
            ("Leeds", "15 00", "NO2", 2),
            ("York", "15 00", "O3", 3),
            ("York", "15 01", "O3", 5),
        ],
    ),
    "openair": (
        "date,ws,wd,nox,no2,o3,pm10,so2,co,pm25\n15/03/2024 01:00,2,280,99,10,NA,29,NA,2,NA\n",
        [
            ("site", "15 01", name, value)
            for name, value in {
                "wind_speed": 2, "wind_direction": 280, "NO2": 10 * NO2, "PM10": 29, "CO": 2000 * CO
            }.items()
        ],
    ),
    "openair's headers over other units": (
        "date,ws,wd,nox,no2,o3,pm10,so2,co,pm25\n2024-03-15 01:00,,,,10,,,,400,\n",
        [("site", "15 01", "NO2", 10), ("site", "15 01", "CO", 400)],
    ),
    "german, hours counted to 24": (
        """Bundesland;Stationscode;Stationsname;Datum;Uhrzeit;Schadstoff;Messwert;Einheit
Berlin;DEBE010;Wedding;'15.03.2024';'23:00';Feinstaub (PM₁₀);12,5;µg/m³
Berlin;DEBE010;Wedding;'15.03.2024';'24:00';Feinstaub (PM₁₀);13;µg/m³
Berlin;DEBE010;Wedding;'15.03.2024';'24:00';Stickstoffdioxid (NO₂);-;µg/m³
Quelle: Messnetz
""",
        [("Wedding", "15 22", "PM10", 12.5), ("Wedding", "15 23", "PM10", 13)],
    ),
    "french, with validity": (
        """Date de début;Date de fin;nom site;Polluant;type d'influence;valeur;valeur brute;unité de mesure;validité
2024/03/15 00:00:00;2024/03/15 01:00:00;Créteil;NO2;Fond;21.5;21.475;µg-m3;1
2024/03/15 01:00:00;2024/03/15 02:00:00;Créteil;NO2;Fond;99;99;µg-m3;-1
""",
        [("Créteil", "15 00", "NO2", 21.5)],
    ),
    "hours across, each with a flag": (
        "PROVINCIA;MUNICIPIO;ESTACION;MAGNITUD;ANO;MES;DIA;"
        + ";".join(f"H{hour:02};V{hour:02}" for hour in range(1, 25))
        + "\n28;79;4;6;2024;03;15;0.4;V" + ";9;N" * 22 + ";0.5;V\n",
        [("28-79-4", "15 00", "CO", 400), ("28-79-4", "15 23", "CO", 500)],
    ),
    "hours across, in chinese": (
        f"測站,日期,測項,{','.join(f'{hour:02}' for hour in range(24))}\n"
        f"新竹,2024/03/15 00:00:00,PM2.5,11,12#{',' * 22}13\n"
        f"新竹,2024/03/15 00:00:00,O3,10{',' * 23}\n"
        f"新竹,2024/03/15 00:00:00,CH4{',2' * 24}\n",
        [("新竹", "15 00", "PM2.5", 11), ("新竹", "15 23", "PM2.5", 13), ("新竹", "15 00", "O3", 10 * O3)],
    ),
    "hours across, pollutant in the title": (
        f"Hourly ozone (ppb)\nDate,{','.join(f'{hour}:00' for hour in range(1, 25))}\n"
        f"2024-03-15,10{',' * 23}20\n",
        [("site", "15 00", "O3", 10 * O3), ("site", "15 23", "O3", 20 * O3)],
    ),
    "a column a station, a row a parameter": (
        "date,hour,type,东四,天坛\n20240315,0,PM2.5,5,6\n20240315,0,PM2.5_24h,50,60\n"
        "20240315,0,AQI,70,80\n20240315,1,PM2.5,7,\n",
        [("东四", "15 00", "PM2.5", 5), ("天坛", "15 00", "PM2.5", 6), ("东四", "15 01", "PM2.5", 7)],
    ),
    "a column a station, described above": (
        "Nr;1;2\nKod stacji;DsWroc;MpKrak\nWskaźnik;CO;CO\nCzas uśredniania;1g;1g\n"
        "Jednostka;mg/m3;mg/m3\n2024-03-15 01:00;0,5;0,7\n",
        [("DsWroc", "15 01", "CO", 500), ("MpKrak", "15 01", "CO", 700)],
    ),
    "a column a station, pollutant in the title": (
        "Hourly PM10 in µg/m³\n\nDate,Airport,Old Town\n2024-03-15 01:00,1,2\n",
        [("Airport", "15 01", "PM10", 1), ("Old Town", "15 01", "PM10", 2)],
    ),
    "station and pollutant in one header": (
        "Date,Time,RANDWICK NO2 1h average [pphm],ST MARYS NO2 1h average [pphm],"
        "ST MARYS TEMP 1h average [°C]\n15/03/2024,24:00,1,2,20\n",
        [
            ("RANDWICK", "15 23", "NO2", 10 * NO2),
            ("ST MARYS", "15 23", "NO2", 20 * NO2),
            ("ST MARYS", "15 23", "temperature", 20),
        ],
    ),
    "stations, pollutants and units in three rows": (
        "Date & Time,North,,South\n,PM10,NO2,PM10\n,ug/m3,ppb,ug/m3\n3/15/2024 1:00 PM,1,10,3\n"
        "Minimum,1,10,3\nMinDate,3/15/2024,3/15/2024,3/15/2024\n",
        [("North", "15 13", "PM10", 1), ("North", "15 13", "NO2", 10 * NO2), ("South", "15 13", "PM10", 3)],
    ),
    "stations above the header": (
        ",North,,South,\ntime,PM10,O3,PM10,O3\n2024-03-15 01:00,1,2,3,\n",
        [("North", "15 01", "PM10", 1), ("North", "15 01", "O3", 2), ("South", "15 01", "PM10", 3)],
    ),
    "a logger's rows of units and statistics": (
        "TIMESTAMP,RECORD,NO2,AirTemp,WS\nTS,RN,ppb,Deg F,km/h\n,,Avg,Avg,Avg\n"
        "2024-03-15 01:00:00,0,10,212e-1,36\n",
        [("site", "15 01", "NO2", 10 * NO2), ("site", "15 01", "temperature", -6), ("site", "15 01", "wind_speed", 10)],
    ),
    "a flag for each column": (
        "time,PM10,NO2,NOx,PM10_flag,NO2 status,NOx flag\n2024-03-15 01:00,1,2,3,ok,calibration,bad\n",
        [("site", "15 01", "PM10", 1)],
    ),
    "one flag for the row": (
        "time,PM10,NO2,valid\n2024-03-15 01:00,1,2,1\n2024-03-15 02:00,3,4,0\n",
        [("site", "15 01", "PM10", 1), ("site", "15 01", "NO2", 2)],
    ),
    "look-alikes": (
        "time,PM1.0,PM2.5 AQI,PM2.5,CO2,NO,PM10-2.5,O3 8h,NO2_we,Temp max\n"
        "2024-03-15 01:00,1,2,3,4,5,6,7,8,9\n",
        [("site", "15 01", "PM2.5", 3)],
    ),
    "two channels": (
        "time,pm25_a,pm25_b\n2024-03-15 01:00,1,2\n",
        [("site", "15 01", "PM2.5", 1)],
    ),
    "tables stacked, with other pollutants": (
        "Station,Adyar\nFrom Date,To Date,PM2.5\n15-03-2024 00:00,15-03-2024 01:00,1\n\nRemarks\n"
        "From Date,To Date,Ozone\n15-03-2024 00:00,15-03-2024 01:00,2\n",
        [("Adyar", "15 00", "PM2.5", 1), ("Adyar", "15 00", "O3", 2)],
    ),
    "tables stacked, from other stations": (
        "Station: A\ntime,PM10\n2024-03-15 01:00,1\nStation: B\ntime,PM10\n2024-03-15 01:00,2\n",
        [("A", "15 01", "PM10", 1), ("B", "15 01", "PM10", 2)],
    ),
    "korean, hours inside a number": (
        "측정소명,측정일시,O3,PM10\n중구,2024031501,0.01,40\n중구,2024031524,,41\n",
        [("중구", "15 00", "O3", 10 * O3), ("중구", "15 00", "PM10", 40), ("중구", "15 23", "PM10", 41)],
    ),
    "CO in tens of micrograms": (
        "1. All Pollutant unit in μg/m3 except CO which is in 10μg/m3\nDATE,HOUR,STATION,CO,FSP\n"
        "15/3/2024,1,CENTRAL,70,20\n",
        [("CENTRAL", "15 00", "CO", 700), ("CENTRAL", "15 00", "PM2.5", 20)],
    ),
    "headers in an unknown language": (
        "Aika,PM10 [µg/m3]\n15.3.2024 1:00,4\n", [("site", "15 01", "PM10", 4)]
    ),
    "an index with no header": (",PM10\n2024-03-15 01:00:00,4\n", [("site", "15 01", "PM10", 4)]),
    "units in the cells": (
        "time,NO2,RH\n2024-03-15 01:00,10 ppb,50%\n",
        [("site", "15 01", "NO2", 10 * NO2), ("site", "15 01", "humidity", 50)],
    ),
    "daily means among hourly ones": (
        "Start,End,Pollutant,Value\n2024-03-15 00:00,2024-03-16 00:00,PM10,9\n"
        "2024-03-15 00:00,2024-03-15 01:00,PM10,1\n",
        [("site", "15 00", "PM10", 1)],
    ),
    "long, with weather beside it": (
        "time,parameter,value,wind direction\n2024-03-15 01:00,pm10,1,SW\n2024-03-15 01:00,o3,2,SW\n",
        [("site", "15 01", "PM10", 1), ("site", "15 01", "O3", 2), ("site", "15 01", "wind_direction", 225)],
    ),
}  # fmt: skip
WITHOUT_GAS_UNITS = {
    "namesakes that measure different pollutants",
    "one code with two spellings of its city",
    "compass points in words",
    "openair's headers over other units",
    "stations above the header",
    "a flag for each column",
    "one flag for the row",
    "tables stacked, with other pollutants",
    "long, with weather beside it",
}


@pytest.mark.parametrize("case", CASES)
def test_layout_gives_expected_readings(tmp_path, case):
    text, expected = CASES[case]
    (tmp_path / "site.csv").write_text(text, encoding="utf-8")
    options = {"units": {"gases": "ug/m3"}} if case in WITHOUT_GAS_UNITS else {}
    frame, report = inspect(tmp_path / "site.csv", **options)
    found = {
        (row.station, f"{row.time:%Y-%m-%d %H:%M}", row.variable): row.value
        for row in frame.melt(["station", "time"]).dropna().itertuples()
    }
    expected_values = {
        (name, f"2024-03-{time}:00", each): value for name, time, each, value in expected
    }
    assert found == pytest.approx(expected_values, rel=1e-3)
    assert 2 * report.rows["read"] == sum(report.rows.values())


def test_openaq_archive_is_hour_ending_with_one_offset(tmp_path):
    header = "location_id,sensors_id,location,datetime,lat,lon,parameter,units,value\n"
    for day, stamp in enumerate(["2024-01-15T01:00:00-05:00", "2024-07-15T02:00:00-04:00"]):
        rows = f"7,1,Bronx-7,{stamp},40.8,-73.9,pm25,µg/m³,5\n7,2,Bronx-7,{stamp},40.8,-73.9,o3,ppm,0.01\n"
        (tmp_path / f"{day}.csv.gz").write_bytes(gzip.compress((header + rows).encode()))
    frame = aqlib.read(tmp_path)
    assert frame["time"].astype(str).tolist() == ["2024-01-15", "2024-07-15"]
    assert frame["O3"].tolist() == pytest.approx([10 * O3] * 2, rel=1e-3)
    assert frame.attrs["utc_offset"] == -5
    assert frame.attrs["coordinates"] == {"Bronx-7": [40.8, -73.9]}


@pytest.mark.parametrize(
    ("points", "station", "hour"),
    [
        (["AT/SPO.09.B7.111.8.1", "AT/SPO.09.B7.222.6001.1"], "AT/SPO.09.B7", 7),
        (["FI/SPO-FI00001_00008_100", "FI/SPO-FI00001_06001_100"], "FI00001", 8),
    ],
)
def test_eea_station_and_zone_follow_the_country(points, station, hour):
    rows = {"Samplingpoint": points, "Pollutant": [8, 6001], "Value": 5, "Unit": "ug.m-3"}
    rows |= {"Start": "2024-03-15 07:00", "End": "2024-03-15 08:00", "Validity": 1}
    frame, report = inspect(pd.DataFrame(rows))
    assert frame.to_numpy().tolist() == [[station, pd.Timestamp(2024, 3, 15, hour), 5, 5]]
    assert report.metadata.gas_references == {station: {"NO2": "eu"}}


def test_eea_files_for_each_pollutant_join_as_one_station(tmp_path):
    start = pd.date_range("2024-03-15", periods=2, freq="h")
    for point, code in {"PM2": 6001, "NO2": 8}.items():
        rows = {"Samplingpoint": f"DE/SPO.DE_DEBE065_{point}_dataGroup1", "Pollutant": code}
        rows |= {"Start": start, "End": start + pd.Timedelta("1h"), "Value": [code / 1000, 5]}
        rows |= {"Unit": "ug.m-3", "AggType": "hour", "Validity": [2, -99]}
        pd.DataFrame(rows).to_parquet(tmp_path / f"{point}.parquet")
    frame = aqlib.read(tmp_path, timezone="Europe/Lisbon")
    assert frame.iloc[0].tolist() == ["DEBE065", pd.Timestamp("2024-03-14 23:00"), 6.001, 0.008]
    assert np.isnan(frame["NO2"][1])


@pytest.mark.parametrize(
    ("zone", "options", "hour"),
    [("0,GMT,GMT", {"timezone": "UTC-5"}, 2), ("-14400,America/New_York,GMT-4", {}, 6)],
)
def test_zone_and_coordinates_above_header(tmp_path, zone, options, hour):
    (tmp_path / "a.csv").write_text(
        "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
        f"40.7,-74.0,32,{zone}\n\ntime,pm10\n2024-07-15T07:00,5\n"
    )
    frame = aqlib.read(tmp_path / "a.csv", **options)
    assert frame["time"].tolist() == [pd.Timestamp(2024, 7, 15, hour)]
    assert frame.attrs["coordinates"] == {"a": [40.7, -74.0]}


def test_running_means_are_refused():
    time = pd.date_range("2024-03-15", periods=5, freq="h")
    with pytest.raises(InputError, match="only running means"):
        aqlib.read(pd.DataFrame({"time": time, "O3 (ppb)": 40, "Sample Duration": "8-HR RUN AVG"}))


def test_names_and_dates_merged_down_a_workbook(tmp_path):
    days = pd.date_range("2024-03-15", periods=2)
    index = pd.MultiIndex.from_product([["A", "B"], days, [6, 7]], names=["Site", "Date", "Hour"])
    pd.DataFrame({"PM10": range(8)}, index).to_excel(tmp_path / "a.xlsx")
    frame = aqlib.read(tmp_path / "a.xlsx")
    assert frame.to_numpy().tolist() == [
        [site, day + pd.Timedelta(hours=hour), n] for n, (site, day, hour) in enumerate(index)
    ]


def test_layouts_option_extends_catalog(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Paikka,Aika,Pöly,Laatu\nX,2024-03-15 01:00,2,A\nX,2024-03-15 02:00,3,Z\n", "utf-8"
    )
    (tmp_path / "mine.yml").write_text(
        "roles: {station: [Paikka]}\n"
        "layouts:\n  mine:\n    headers: [Pöly, Laatu]\n    columns: {PM10: Pöly, flag: Laatu}\n"
        "    flags: {valid: [A], invalid: [Z]}\n    stamp: end\n    units: {PM10: mg/m3}\n",
        "utf-8",
    )
    frame = aqlib.read(tmp_path / "a.csv", layouts=tmp_path / "mine.yml").dropna()
    assert frame.to_numpy().tolist() == [["X", pd.Timestamp("2024-03-15"), 2000]]
    (tmp_path / "mine.yml").write_text("layouts: {mine: {stamps: end}}")
    with pytest.raises(InputError, match="mine.yml.*stamps"):
        aqlib.read(tmp_path / "a.csv", layouts=tmp_path / "mine.yml")


def test_extension_joins_lists_and_replaces_ranges(tmp_path):
    (tmp_path / "mine.yml").write_text("variables: {PM10: [dust]}\nranges: {PM10: [0, 10]}\n")
    times = ["2024-03-15 07:00", "2024-03-15 08:00"]
    for header in ("dust", "pm 10"):
        source = pd.DataFrame({"time": times, header: [5, 11]})
        frame = aqlib.read(source, layouts=tmp_path / "mine.yml")
        assert frame["PM10"].dropna().tolist() == [5]
