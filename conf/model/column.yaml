# Scores a column of existing predictions, such as Hata's: set model.estimator.column=NAME.
estimator:
  _target_: fieldlens.models.column.Column
  column: null
