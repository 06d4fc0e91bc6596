name: rockafellian-mnist-seeds
description: >
  How much the reweighted figure at 65% in Table 1 depends on the draw of wrong labels and starting weights. The first
  repeat is that of the table. Training stops after 10 of the 50 rounds, by when that one has settled.
data: {path: "mnist:0,1,2", name: mnist-012}
corrupt: uniform:0.65
methods: {method: rockafellian, theta: 0.4, mu: 0.5, freed: least}
settings: {learner: network, rounds: 10, epochs: 10, step: 0.1, batch: 100}
repeats: 5
report: {metrics: [accuracy]}
