"""The learners: scikit-learn estimators that check their input and call a kernel."""
