name: run-time-large
description: >
  The time of one fit at the largest size of Selvi and others: 1,000 features, and 10,000 rows in each set.
  The hyperparameters are fixed, and the time of two balls includes the transport distance W.
data: {path: artificial, rows: 10000, aux_rows: 10000, features: 1000, test_rows: 100}
attacks: l2:0.1
methods:
  - erm
  - aro
  - {method: aro-aux, aux_weight: 0.3}
  - {method: dro-aro, epsilon: 0.1}
  - {method: dro-aro-aux, relaxation: static, aux_share: 0.3, slack: 0.1}
settings: {kappa: 4}
repeats: 1
report: {metrics: [seconds]}
