"""Methods that shuffle features under a trained model: PSEFS-MOEA and permutation importance."""
