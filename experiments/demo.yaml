name: demo
description: >
  Five methods on the Wisconsin breast-cancer table that comes with scikit-learn. Each has 85 training rows, and is
  tested under two strengths of attack.
data: [wdbc]
split: {test: 0.4, train: 0.15}  # the other 45% only fit the generator
auxiliary: copula
attacks: [l2:0.25, l2:1]
methods: [erm, aro, aro-aux, dro-aro, dro-aro-aux]
repeats: 5
seed: 0
