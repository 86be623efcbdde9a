from collectors.iac.model import Format

FORMAT = Format("eksctl ClusterConfig", (".yaml", ".yml", ".json"), lambda file: False, lambda files, parsing: {})
