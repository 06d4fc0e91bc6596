name: rockafellian-cifar-reduced
description: >
  REDUCED from Table 3 of Royset, Chen and Eckstrand: all the rows and the same network, but 8 rounds of 10 epochs
  in place of 50. rockafellian-cifar.yaml is the full spec.
data: {path: cifar3, name: cifar-3}
corrupt: uniform:0.6
axes:
  corrupt.share: [0.65, 0.6, 0.5, 0.25, 0.1]
methods: [unweighted, rockafellian]
settings: {learner: network, rounds: 8, epochs: 10, step: 0.1, batch: 100, theta: 0.4, mu: 0.5, freed: least}
report: {metrics: [accuracy]}
