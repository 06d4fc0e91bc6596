name: rockafellian-cifar-reduced
description: >
  REDUCED from Table 3 of Royset, Chen and Eckstrand: all the rows and the same network, but 12 rounds in place of 50,
  each of 2 epochs at five times the step in place of 10, and only the corners of their grid of mu and theta.
  rockafellian-cifar.yaml is the full spec.
data: {path: cifar3, name: cifar-3}
corrupt: uniform:0.6
axes:
  corrupt.share: [0.65, 0.6, 0.5, 0.25, 0.1]
methods:
  - unweighted
  - {method: rockafellian, mu: 0.5, theta: 0.4}
  - {method: rockafellian, name: μ 0.2 θ 0.2, mu: 0.2, theta: 0.2}
  - {method: rockafellian, name: μ 0.2 θ 0.8, mu: 0.2, theta: 0.8}
  - {method: rockafellian, name: μ 0.5 θ 0.2, mu: 0.5, theta: 0.2}
  - {method: rockafellian, name: μ 0.5 θ 0.8, mu: 0.5, theta: 0.8}
settings: {learner: network, rounds: 12, epochs: 2, step: 0.5, batch: 100, freed: least}
report: {metrics: [accuracy]}
