name: rockafellian-mnist
description: >
  Tables 1 and 2 and Figure 1 of Royset, Chen and Eckstrand, at full size: the digits 0, 1 and 2,
  their 784-320-320-200-3 network, and 50 rounds of 10 epochs.
data: {path: "mnist:0,1,2", name: mnist-012}
corrupt: uniform:0.6
axes:
  corrupt.share: [0.65, 0.6, 0.5, 0.25, 0.1]
methods:
  - unweighted    # stopped at its best epoch on a held-out fifth of the corrupted rows
  - {method: rockafellian, theta: 0.4, mu: 0.5, freed: least}
settings: {learner: network, rounds: 50, epochs: 10, step: 0.1, batch: 100}
report: {metrics: [accuracy]}
