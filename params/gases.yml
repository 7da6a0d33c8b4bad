# The one table of gas factors, for the reader and the indices.
# 1 ppb is (molar mass / molar volume) µg/m³, where the molar volume is that of an ideal gas at
# the reference temperature and 1013.25 hPa.

# g/mol
molar_masses: {SO2: 64.066, NO2: 46.0055, CO: 28.010, O3: 47.997}

# The temperature in °C at which each authority states gases in µg/m³.
# `before` gives the temperature that applied before a date.
references:
  us: {celsius: 25}
  eu: {celsius: 20}  # also the UK
  china: {celsius: 25, before: {2018-09-01: 0}}
