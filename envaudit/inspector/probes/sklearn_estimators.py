"""scikit-learn: metrics, splits, preprocessing and estimators, with their defaults and a fixed seed."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, rows, table

SETUP = """
import numpy as np
from sklearn import calibration
from sklearn import cluster
from sklearn import datasets
from sklearn import decomposition
from sklearn import discriminant_analysis
from sklearn import ensemble
from sklearn import feature_selection
from sklearn import impute
from sklearn import linear_model
from sklearn import metrics
from sklearn import mixture
from sklearn import model_selection
from sklearn import naive_bayes
from sklearn import neighbors
from sklearn import neural_network
from sklearn import preprocessing
from sklearn import svm
from sklearn import tree
from sklearn.feature_extraction import text
from .inputs import noise
X = np.array(noise(240)).reshape(60, 4) * [1, 2, 3, 0.5]
unseen = np.array(noise(40, 1)).reshape(10, 4)
target = X[:, 0] - X[:, 1] / 2 + X[:, 2] / 4 + np.array(noise(60, 2))
y = np.digitize(target, [-0.5, 0.6])
groups = np.arange(60) ** 2 % 11
truth = np.array([0, 0, 0, 1, 1, 2, 2, 3])
guess = np.array([0, 0, 4, 2, 2, 1, 1, 0])
scores = np.array([0.1, 0.4, 0.4, 0.4, 0.8, 0, 1, 0.7])
awkward = np.array([[1, 5, 0, np.nan], [2, 5, 1e-9, 1], [2, 5, 0, 3], [90, 5, 0, 3]])
words = np.array([["b"], ["None"], ["a"], ["b"], ["c"], ["a"]])
documents = ["The caf\\u00e9 isn't open.", "A cafe, the CAFE; x 42", "open_door open"]
"""

METRICS = (
    rows(
        "accuracy_score balanced_accuracy_score cohen_kappa_score matthews_corrcoef confusion_matrix adjusted_rand_score normalized_mutual_info_score adjusted_mutual_info_score",
        "metrics.{}(truth, guess)",
    )
    + rows(
        "roc_auc_score average_precision_score log_loss brier_score_loss roc_curve precision_recall_curve",
        "metrics.{}(truth % 2, scores)",
    )
    + rows(
        "mean_squared_error mean_absolute_percentage_error r2_score explained_variance_score",
        "metrics.{}(truth, scores)",
    )
    + rows(
        "f1_score precision_score recall_score jaccard_score",
        '[metrics.{}(truth, guess, average=average$zero) for average in ("macro", "micro", "weighted")]',
    )
    + """
degenerate      metrics.r2_score([1, 1], [1, 1]), metrics.matthews_corrcoef([1, 1], [1, 1]), metrics.normalized_mutual_info_score([0, 0], [0, 0]), metrics.average_precision_score([0, 0], [0.1, 0.2])
one_class_auc   metrics.roc_auc_score([1, 1], [0.2, 0.3])
unnormalised    metrics.log_loss([0, 1], [[0.2, 0.2], [0.1, 0.6]])
ranking         metrics.ndcg_score([truth], [scores]), metrics.top_k_accuracy_score(y[:10], unseen[:, :3], labels=[0, 1, 2])
distances       metrics.pairwise_distances(unseen, X[:4]), metrics.pairwise.cosine_similarity(unseen[:3]), metrics.silhouette_score(X, y)
report          metrics.classification_report(truth, guess).split()
"""
)
SPLITS = """
train_test      model_selection.train_test_split(np.arange(60), random_state=7)[1], model_selection.train_test_split(np.arange(60), stratify=y, random_state=7)[1]
default         [test for _, test in model_selection.$folds().split(X, y, groups)][1]
shuffled        [test for _, test in model_selection.$shuffler(3, shuffle=True, random_state=7).split(X, y, groups)][1]
group_shuffle   next(model_selection.GroupShuffleSplit(random_state=7).split(X, y, groups))[1]
datasets        datasets.make_classification(4, 5, random_state=7), datasets.make_blobs(4, random_state=7)
"""
PREPROCESSING = (
    rows(
        "StandardScaler MinMaxScaler RobustScaler QuantileTransformer",
        "preprocessing.{}().fit_transform(awkward)",
    )
    + """
bins            preprocessing.KBinsDiscretizer(4, encode="ordinal").fit_transform(X[:15])
polynomial      preprocessing.PolynomialFeatures().fit_transform(unseen[:3])
one_hot         preprocessing.OneHotEncoder().fit_transform(words), preprocessing.OrdinalEncoder().fit_transform(words)
labels          preprocessing.LabelEncoder().fit_transform(words[:, 0]), preprocessing.LabelBinarizer().fit_transform(truth)
impute          impute.SimpleImputer().fit_transform(awkward), impute.SimpleImputer(strategy="most_frequent").fit_transform(awkward), impute.KNNImputer().fit_transform(awkward)
select          feature_selection.f_classif(X, y), feature_selection.mutual_info_classif(X, y, random_state=7)
vectorize       text.$vectorizer().fit_transform(documents)
"""
)
ESTIMATORS = """
pca             decomposition.PCA(3).fit(X).transform(unseen)
pca_wide        decomposition.PCA(3).fit_transform(X.reshape(6, 40))
truncated_svd   decomposition.TruncatedSVD(random_state=7).fit(X).transform(unseen)
kmeans          cluster.KMeans(random_state=7).fit(X).labels_
kmeans_explicit cluster.KMeans(5, n_init=3, random_state=7).fit(X).labels_
minibatch       cluster.MiniBatchKMeans(3, random_state=7).fit(X).labels_
dbscan          cluster.DBSCAN(1.2).fit(X).labels_, cluster.AgglomerativeClustering(4).fit(X).labels_
regress         linear_model.$regressor().fit(X, target).predict(unseen)
logistic        linear_model.LogisticRegression().fit(X, y).predict_proba(unseen)
sgd             linear_model.SGDClassifier(random_state=7).fit(X, y).decision_function(unseen)
svc             svm.SVC(tol=1e-9).fit(X, y).decision_function(unseen), svm.SVR(tol=1e-9).fit(X, target).predict(unseen)
neighbours      neighbors.KNeighborsClassifier().fit(X, y).predict_proba(unseen)
naive_bayes     naive_bayes.GaussianNB().fit(X, y).predict_proba(unseen)
tree            tree.DecisionTreeClassifier(random_state=7).fit(X, y).predict(unseen)
forest          ensemble.$ensemble(n_estimators=4, random_state=7).fit(X, y).predict_proba(unseen)
"""
SLOW = """
linear_svc      svm.LinearSVC(random_state=7).fit(X, y).decision_function(unseen)
lda             discriminant_analysis.LinearDiscriminantAnalysis().fit(X, y).predict_proba(unseen)
mixture         mixture.GaussianMixture(2, random_state=7).fit(X).means_
nmf             decomposition.NMF(2, random_state=7).fit_transform(np.abs(unseen))
ica             np.abs(decomposition.FastICA(2, random_state=7).fit(X).transform(unseen))
forest_default  ensemble.RandomForestRegressor(random_state=7, max_depth=2).fit(X, target).predict(unseen)
isolation       ensemble.IsolationForest(n_estimators=8, random_state=7).fit(X).decision_function(unseen)
histogram       ensemble.HistGradientBoostingRegressor(max_iter=5, random_state=7).fit(X, target).predict(unseen)
cross_validate  model_selection.cross_val_score(linear_model.Ridge(), X, target)
calibration     calibration.calibration_curve(truth % 2, scores), calibration.CalibratedClassifierCV(naive_bayes.GaussianNB()).fit(X, y).predict_proba(unseen)
weighted        linear_model.ElasticNet(0.1).fit(X, target, groups + 1).coef_, ensemble.BaggingRegressor(random_state=7).fit(X, target, groups + 1).predict(unseen)
importance      ensemble.ExtraTreesRegressor(4, random_state=7).fit(X, target).feature_importances_, tree.DecisionTreeClassifier(max_depth=1).fit(X, y).tree_.value
mlp             neural_network.MLPClassifier((4,), max_iter=5, random_state=7).fit(X, y).predict_proba(unseen)
float32         [model.fit_transform(X.astype("float32")).dtype.name for model in (decomposition.PCA(), preprocessing.StandardScaler(), impute.SimpleImputer(), cluster.KMeans(2))]
"""


def probes(target: Target) -> Iterator[Probe]:
    yield from table(
        "sklearn.metrics", METRICS, zero={"default": "", "zero_division": ", zero_division=1"}
    )
    folds, shufflers = (
        each("KFold StratifiedKFold GroupKFold TimeSeriesSplit"),
        each("KFold StratifiedKFold StratifiedGroupKFold"),
    )
    yield from table("sklearn.split", SPLITS, folds=folds, shuffler=shufflers)
    yield from table(
        "sklearn.preprocess", PREPROCESSING, vectorizer=each("CountVectorizer TfidfVectorizer")
    )
    ensembles = each("RandomForest ExtraTrees AdaBoost GradientBoosting", "{}Classifier")
    regressors = each("LinearRegression Ridge ElasticNet BayesianRidge")
    # Rounding can break a tie between two splits, or stop a solver one step sooner.
    yield from table(
        "sklearn",
        ESTIMATORS + (SLOW if target.deep else ""),
        "unspecified",
        regressor=regressors,
        ensemble=ensembles,
    )
