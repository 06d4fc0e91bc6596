name: rockafellian-cifar
description: >
  Table 3 of Royset, Chen and Eckstrand, at full size: CIFAR's airplanes, automobiles and birds, with 50 rounds of
  10 epochs. Their last row, the best of a grid, is `--set "axes.mu=[0.2, 0.3, 0.4, 0.5]" --set "axes.theta=[0.2, 0.5, 0.8]"`.
data: {path: cifar3, name: cifar-3}
corrupt: uniform:0.6
axes:
  corrupt.share: [0.65, 0.6, 0.5, 0.25, 0.1]
methods: [unweighted, rockafellian]
settings: {learner: network, rounds: 50, epochs: 10, step: 0.1, batch: 100, theta: 0.4, mu: 0.5, freed: least}
report: {metrics: [accuracy]}
