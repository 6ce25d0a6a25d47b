from .dataset import read_labelled as read_labelled
from .model import Classifier as Classifier
from .model_selection import fit_classifier as fit_classifier
from .storage import load_classifier as load_classifier
from .training import train_classifier as train_classifier
