# The papers' other claims, and the rule that turns a comparison into a verdict.
# Their tabulated figures are in printed_alsabagh.yml and printed_utku.yml.

# How far a printed figure may lie outside our range over seeds: [reproduced, close].
tolerance:
  absolute: {r2: [0.005, 0.02], nse: [0.005, 0.02], kge: [0.005, 0.02], willmott: [0.005, 0.02], share: [0.09, 0.17]}
  relative:
    {mae: [0.025, 0.1], rmse: [0.025, 0.1], mse: [0.05, 0.2], parameters: [0.05, 0.2],
     count: [0, 0.001], mean: [0.002, 0.01], std: [0.002, 0.01], min: [0.002, 0.01], max: [0.002, 0.01]}

# How claims.csv spells models and metrics. Any other name is written in upper case.
labels:
  {knn: kNN, cnn_rnn: CNN-RNN, any: any, r2: R², willmott: "Willmott's index"}

# Alsabagh et al., by station: the share of pollutants for which a model is said to be the best.
# `any` stands for either model. We count wins in RMSE.
shares:
  columns: [station, model, encoding, printed]
  rows:
    - [Changping, cnn, encoded, 0.67]
    - [Dongsi, cnn, encoded, 0.60]
    - [Guanyuan, dnn, encoded, 0.60]
    - [Huairou, cnn, encoded, 0.70]
    - [Huairou, dnn, encoded, 0.30]
    - [Nongzhanguan, cnn, encoded, 0.70]
    - [Shunyi, cnn, encoded, 0.60]
    - [Tiantan, any, encoded, 0.70]
    - [Wanliu, cnn, encoded, 0.75]
    - [Wanshouxigong, cnn, encoded, 0.80]

# `id` names the quantity that 22_replication computes. A claim has either a `printed` figure with
# a `metric` for its tolerance, or a range in which it `holds`. `conflict` is what contradicts it
# in the paper itself, `untestable` why we cannot check it, and a `remark` changes no verdict.
claims:
  - {paper: alsabagh, section: Table 1, id: missing_co, metric: count, printed: 3197,
     claim: "Missing CO values at Dongsi"}
  - {paper: alsabagh, section: Model development, id: test_windows, metric: count, printed: 5054,
     claim: "Test windows at each station"}
  - {paper: alsabagh, section: Model development, id: best_rate, holds: [0.005, 0.005], printed: 0.005,
     claim: "The learning rate with the lowest validation error"}
  - {paper: alsabagh, section: Remarks, id: share_above_085, holds: [0.5, 1],
     claim: "Most R² values exceed 0.85 (share of fits)"}
  - {paper: alsabagh, section: Remarks, id: pm25_r2, holds: [0.94, 1], printed: 0.94,
     claim: "PM2.5's R² is often above 0.94 (median)"}
  - {paper: alsabagh, section: Remarks, id: pm10_r2, holds: [0.94, 1], printed: 0.94,
     claim: "PM10's R² is often above 0.94 (median)"}
  - {paper: alsabagh, section: Remarks, id: o3_r2, holds: [0.89, 1], printed: 0.89,
     claim: "O3's R² is generally above 0.89 (median)"}
  - {paper: alsabagh, section: Remarks, id: low_so2_r2, metric: r2, printed: 0.77,
     claim: "SO2's R² at Changping and Guanyuan is 0.76 to 0.78"}
  - {paper: alsabagh, section: Changping, id: changping_no2_gain, holds: [0.16, 0.26], printed: 0.21,
     claim: "Changping NO2: the encoded CNN's MAE is about 21 % below the unencoded DNN's"}
  - {paper: alsabagh, section: Nongzhanguan, id: nongzhanguan_so2_kge, metric: kge, printed: 0.933,
     claim: "Nongzhanguan SO2: the best KGE of the four models"}
  - {paper: alsabagh, section: Nongzhanguan, id: nongzhanguan_so2_r2, metric: r2, printed: 0.88,
     claim: "Nongzhanguan SO2: the best R² of the four models"}
  - {paper: alsabagh, section: Tiantan and Wanliu, id: floor_r2, holds: [0.88, 1], printed: 0.88,
     claim: "The encoded CNN's R² for CO, PM2.5 and SO2 is above 0.88 (lowest)"}
  - {paper: alsabagh, section: Tiantan and Wanliu, id: floor_kge, holds: [0.93, 1], printed: 0.93,
     claim: "The encoded CNN's KGE for CO, PM2.5 and SO2 is above 0.93 (lowest)"}
  - {paper: alsabagh, section: Table 9, id: cnn_wins, metric: share, printed: 0.70,
     claim: "Share of the 20 PM2.5 cases in which the CNN is best"}
  - {paper: alsabagh, section: Table 9, id: dnn_wins, metric: share, printed: 0.25,
     claim: "Share of the 20 PM2.5 cases in which the DNN is best"}
  - {paper: alsabagh, section: Table 9, id: lstm_wins, metric: share, printed: 0.05,
     claim: "Share of the 20 PM2.5 cases in which the LSTM is best"}
  - {paper: alsabagh, section: Table 9, id: ann_last, metric: share, printed: 0.90,
     claim: "Share of stations at which the encoded ANN is worst"}
  - {paper: alsabagh, section: Conclusion, id: encoding_r2_gain, holds: [0.02, 0.05],
     claim: "Encoding raises R² by 2 to 5 %",
     remark: "The remarks on Tables 3 to 8 call the gain marginal."}
  - {paper: alsabagh, section: Model development, id: encoded_wins, holds: [0.5, 1],
     claim: "Encoded inputs outperform unencoded ones (share of pairs, by RMSE)"}
  - {paper: alsabagh, section: Remarks, id: cnn_beats_dnn, holds: [0.5, 1],
     claim: "For CO and NO2 the CNN has a slight edge over the DNN (share of pairs, by RMSE)"}
  - {paper: alsabagh, section: Aotizhongxin, id: dew_point_first, holds: [0.8, 1], printed: 0.83,
     claim: "Dew point is the dominant predictor in about 83 % of the best models",
     remark: "Elsewhere it is one key predictor of several. Ours is its share of the six headline series, among weather and calendar inputs."}
  - {paper: alsabagh, section: Results, id: rain_importance, holds: [-1, 0.1], printed: 0.1,
     claim: "Rain contributes under 10 % (MSE added by shuffling it)"}
  - {paper: alsabagh, section: Conclusion,
     claim: "Weather was not among the models' inputs",
     conflict: "The results name dew point, temperature and pressure as the models' key predictors."}
  - {paper: utku, section: §4, id: hybrid_rank_india, holds: [1, 1], printed: 1,
     claim: "India: the hybrid ranks first of ten in MSE"}
  - {paper: utku, section: §4, id: hybrid_rank_milan, holds: [1, 1], printed: 1,
     claim: "Milan: the hybrid ranks first of ten in MSE",
     remark: "`ours` is its rank by mean MSE. The rule says close if any one seed puts it first."}
  - {paper: utku, section: §4, id: hybrid_rank_frankfurt, holds: [1, 1], printed: 1,
     claim: "Frankfurt: the hybrid ranks first of ten in MSE"}
  - {paper: utku, section: §4, id: lstm_rank_india, holds: [1, 1], printed: 1,
     claim: "India: the LSTM ranks first of the other nine"}
  - {paper: utku, section: §4, id: lstm_rank_milan, holds: [1, 1], printed: 1,
     claim: "Milan: the LSTM ranks first of the other nine"}
  - {paper: utku, section: §4, id: lstm_rank_frankfurt, holds: [1, 1], printed: 1,
     claim: "Frankfurt: the LSTM ranks first of the other nine"}
  - {paper: utku, section: §5.2, id: cnn_rnn_k1_parameters, metric: parameters, printed: 38000,
     claim: "Trainable weights in the hybrid",
     conflict: "The layers of §3.5 hold 128 + 8,256 + 65 = 8,449."}
  - {paper: utku, section: §5.2, id: cnn_parameters, metric: parameters, printed: 22000,
     claim: "Trainable weights in the CNN"}
  - {paper: utku, section: §5.2, id: rnn_parameters, metric: parameters, printed: 19000,
     claim: "Trainable weights in the RNN",
     conflict: "The one layer of 64 units in §3.4 holds 4,224 + 65 = 4,289."}
  - {paper: utku, section: §5.2, id: cnn_rnn_k1_seconds, printed: 2.4,
     claim: "Seconds an epoch for the hybrid", untestable: "Timed on a GPU, with another trainer."}
  - {paper: utku, section: §5.2, id: cnn_seconds, printed: 1.3,
     claim: "Seconds an epoch for the CNN", untestable: "Timed on a GPU, with another trainer."}
  - {paper: utku, section: §5.2, id: rnn_seconds, printed: 1.1,
     claim: "Seconds an epoch for the RNN", untestable: "Timed on a GPU, with another trainer."}
  - {paper: utku, section: §3.5,
     claim: "The final hybrid has kernel 1 and batch 64",
     conflict: "§3.4 gives kernel 3 and batch 32."}
  - {paper: utku, section: §3.3,
     claim: "The models were tuned by grid search",
     untestable: "§3.4 says that baselines had defaults unless stated. We report both."}
  - {paper: utku, section: §3.5,
     claim: "The model forecasts the next hour",
     conflict: "Frankfurt's rows are minutes apart (Table 5), so there it forecasts the next reading."}
  - {paper: utku, section: §3.3,
     claim: "A window of three was chosen by experiment", untestable: "The experiments are not described."}
