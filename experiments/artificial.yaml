name: artificial
description: >
  Error against the strength of the attack, and the selected weights and radii, on the artificial rows of Selvi and
  others: 100 training, 200 auxiliary and 10,000 test rows, with 20 features.
data: artificial
attacks: [l2:0, l2:0.1, l2:0.25, l2:0.5]
methods:
  - erm
  - aro
  - aro-aux
  - {method: dro-aro, kappa: [inf, 4, 1]}
  - {method: dro-aro-aux, relaxation: static}
  - {method: dro-aro-aux, name: exact}
repeats: 25
report: {metrics: [error, aux_weight, epsilon/aux_epsilon]}
