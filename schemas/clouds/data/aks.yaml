provider: aks
subjects: {}
