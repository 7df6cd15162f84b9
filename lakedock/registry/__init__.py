"""Operations on the registry, which is the truth about every folder, file and job."""
