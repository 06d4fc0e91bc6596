name: run-time-features
description: >
  The time of one fit against the number of features, with 200 training and 200 auxiliary rows.
  The hyperparameters are fixed, and the time of two balls includes the transport distance W.
data: {path: artificial, rows: 200, aux_rows: 200, test_rows: 100}
attacks: l2:0.1
methods:
  - erm
  - aro
  - {method: aro-aux, aux_weight: 0.3}
  - {method: dro-aro, epsilon: 0.1}
  - {method: dro-aro-aux, relaxation: static, aux_share: 0.3, slack: 0.1}
  - {method: dro-aro-aux, name: exact, aux_share: 0.3, slack: 0.1}
settings: {kappa: 4}
axes:
  data.features: [20, 40, 60, 80, 100, 120, 140, 160, 180]
repeats: 5
report: {metrics: [seconds]}
