"""An estimator's way through a run folder."""

import skops.io

from fieldlens.store.trusted import TRUSTED


def stored_and_loaded(estimator):
    return skops.io.loads(skops.io.dumps(estimator), trusted=list(TRUSTED))
