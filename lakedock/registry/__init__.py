"""Operations on the registry, the database that records every folder, file and job."""
