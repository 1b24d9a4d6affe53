"""Freezes small files of XGBoost and LightGBM, with their answers. It never replaces one."""

from pathlib import Path

import boosting_releases as releases

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
# For each release, the recipes in which it differs from the others. Every objective is here once.
RECIPES = {
    "xgboost": {
        "0.82": "binary_logistic reg_linear dart rank_pairwise",
        "0.90": "count_poisson forest_classes linear pruned binary_hinge",
        "1.0.2": "binary_logistic wrapper reg_gamma",
        "1.2.1": "binary_logitraw reg_tweedie survival_aft",
        "1.3.3": "binary_logitraw dart rank_map",
        "1.5.2": "wrapper_classes forest survival_cox",
        "1.6.2": "codes multilabel reg_squaredlogerror",
        "1.7.6": "codes multi_softmax reg_pseudohubererror",
        "2.1.4": "vector reg_quantileerror wrapper_regressor stopped",
        "3.0.5": "reg_logistic reg_absoluteerror rank_ndcg",
        "3.2.0": "binary_logistic vector_classes linear_classes named accents targets dart",
        "3.3.0": "dart",
        "3.4.0": "unsigned",
        "3.4.1": "reg_quantileerror reg_expectileerror accents vector_named_dart wrapper multi_softprob",
    },
    "lightgbm": {
        "2.0.2": "codes binary",
        "2.0.6": "poisson",
        "2.0.7": "zero_missing xentropy",
        "2.0.12": "named forest xentlambda huber",
        "2.2.3": "forest_binary sqrt gamma lambdarank",
        "2.3.1": "codes multiclassova fair tweedie",
        "3.3.5": "linear no_missing custom poisson rank_xendcg quantile",
        "4.7.0": "binary multiclass named ordered ambiguous linear_named "
        "zero_missing stump dart xentropy mape regression_l1",
    },
}

if __name__ == "__main__":
    for library, by_release in RECIPES.items():
        for release, recipes in by_release.items():
            if not (folder := FIXTURES / library / release).exists():
                releases.make_cases(library, release, folder, 0, 24, recipes.split())
    for library, release in (("xgboost", "3.2.0"), ("lightgbm", "4.7.0")):
        if not (folder := FIXTURES / library / "others").exists():
            folder.mkdir()
            releases.run(library, release, "boosting_dumps.py", library, folder)
