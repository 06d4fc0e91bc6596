name: rockafellian-cifar
description: >
  Table 3 of Royset, Chen and Eckstrand, at full size: CIFAR's airplanes, automobiles and birds, with 50 rounds of
  10 epochs. Their last row is the best of the grid of mu and theta.
data: {path: cifar3, name: cifar-3}
corrupt: uniform:0.6
axes:
  corrupt.share: [0.65, 0.6, 0.5, 0.25, 0.1]
methods:
  - unweighted
  - {method: rockafellian, mu: 0.5, theta: 0.4}
  - {method: rockafellian, name: μ 0.2 θ 0.2, mu: 0.2, theta: 0.2}
  - {method: rockafellian, name: μ 0.2 θ 0.5, mu: 0.2, theta: 0.5}
  - {method: rockafellian, name: μ 0.2 θ 0.8, mu: 0.2, theta: 0.8}
  - {method: rockafellian, name: μ 0.3 θ 0.2, mu: 0.3, theta: 0.2}
  - {method: rockafellian, name: μ 0.3 θ 0.5, mu: 0.3, theta: 0.5}
  - {method: rockafellian, name: μ 0.3 θ 0.8, mu: 0.3, theta: 0.8}
  - {method: rockafellian, name: μ 0.4 θ 0.2, mu: 0.4, theta: 0.2}
  - {method: rockafellian, name: μ 0.4 θ 0.5, mu: 0.4, theta: 0.5}
  - {method: rockafellian, name: μ 0.4 θ 0.8, mu: 0.4, theta: 0.8}
  - {method: rockafellian, name: μ 0.5 θ 0.2, mu: 0.5, theta: 0.2}
  - {method: rockafellian, name: μ 0.5 θ 0.5, mu: 0.5, theta: 0.5}
  - {method: rockafellian, name: μ 0.5 θ 0.8, mu: 0.5, theta: 0.8}
settings: {learner: network, rounds: 50, epochs: 10, step: 0.1, batch: 100, freed: least}
report: {metrics: [accuracy]}
