name: mnist
description: >
  The MNIST table of Selvi and others, for two pairs of digits. There are 1,000 training rows, and 1,000 auxiliary rows
  by high-school students, who wrote no training or test row. Cross-validation has 3 folds and small grids.
data: [{path: "mnist:1,7", name: mnist-1-7}, {path: "mnist:3,9", name: mnist-3-9}]
split: {train: 1000}
auxiliary: {column: writers, value: school, rows: 1000}
attacks: [none, l1:68/255, l2:128/255, linf:8/255]
folds: 3
methods:
  - erm
  - aro
  - aro-aux
  - {method: dro-aro, epsilon: &radii [0.003, 0.01, 0.03, 0.1, 1, 3]}
  - {method: dro-aro-aux, epsilon: *radii, slack: 0.02, relaxation: static}  # each radius with one ball, and with two
repeats: 5
