provider: gke
subjects: {}
