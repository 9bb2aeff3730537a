"""The former name of the parameter search, until its importers use the new one."""

from pacregistry.evaluation.parameters.search import ParameterSearch

Tuner = ParameterSearch
