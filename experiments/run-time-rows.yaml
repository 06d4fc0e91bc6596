name: run-time-rows
description: >
  The time of one fit against the number of training rows, with as many auxiliary rows and 100 features.
  The hyperparameters are fixed, and the time of two balls includes the transport distance W.
data: {path: artificial, features: 100, test_rows: 100}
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
  rows:
    100: {data.rows: 100, data.aux_rows: 100}
    200: {data.rows: 200, data.aux_rows: 200}
    300: {data.rows: 300, data.aux_rows: 300}
    400: {data.rows: 400, data.aux_rows: 400}
    500: {data.rows: 500, data.aux_rows: 500}
    600: {data.rows: 600, data.aux_rows: 600}
    700: {data.rows: 700, data.aux_rows: 700}
    800: {data.rows: 800, data.aux_rows: 800}
    900: {data.rows: 900, data.aux_rows: 900}
    1000: {data.rows: 1000, data.aux_rows: 1000}
repeats: 3
report: {metrics: [seconds]}
