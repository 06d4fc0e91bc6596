# yaml-language-server: $schema=dararo.schema.json
#
# Run it, then read the table:
#     dararo sweep SPEC --out results/STEM
#     dararo report results/STEM
# Change it and run it again: only the new trials run.

# wdbc comes with scikit-learn. Add your own file, with a path relative to this one:
#     data: [wdbc, {path: loans.csv, target: default}]
# `openml:44`, `uci:94` and catalogue names such as `spambase` are downloaded once.
data: [wdbc]

# Shares or row counts. The rows left over (45% here) only fit the generator.
# For ordered or grouped rows, add `time: COLUMN` or `group: COLUMN`.
split: {test: 0.4, train: 0.15}

# Extra training rows for the methods that end in -aux or -mix: `copula` draws them, or name a file.
auxiliary: copula

# NORM:RADIUS, with l1, l2 or linf. The unit is one standard deviation of the training rows.
attacks: [l2:0.25, l2:1]

# A hyperparameter that is left out is cross-validated on the training rows. To fix one, or to give your own grid:
#     - {method: dro-aro, name: small radii, epsilon: [0.001, 0.01], kappa: inf}
# Any scikit-learn classifier can join:
#     - sklearn.linear_model:LogisticRegressionCV
methods:
  - erm          # plain logistic regression
  - aro          # trained against the attack
  - aro-aux      # the same, with the auxiliary rows mixed in
  - dro-aro      # also robust to a shift of the distribution, within one ball
  - dro-aro-aux  # within the intersection of two balls, one around the auxiliary rows

# Any key can be an axis. Each adds rows to the table, and a figure:
# axes:
#   split.train: [40, 80, 160]

repeats: 5
seed: 0
