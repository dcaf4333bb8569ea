"""Maximum-likelihood estimation of any model of independent subjects."""

from pyalgotalk.cheap_talk.laboratory.estimation.estimator import (
    FitOptions,
    ZeroLikelihoodError,
    estimate_model,
)
from pyalgotalk.cheap_talk.laboratory.estimation.parameter import Parameter
from pyalgotalk.cheap_talk.laboratory.estimation.result import Fit

__all__ = ["Fit", "FitOptions", "Parameter", "ZeroLikelihoodError", "estimate_model"]
