name: artificial-weights
description: >
  The weight that aro-aux selects on the artificial rows, under other choices for what the paper leaves open.
data: artificial
attacks: [l2:0, l2:0.5]
axes:
  choice:
    5 features: {data.features: 5}
    100 features: {data.features: 100}
    10 times the noise: {data.noise: 10}
    chosen by loss: {settings.score: loss}
methods: aro-aux
repeats: 25
report: {metrics: [aux_weight], columns: attack}
