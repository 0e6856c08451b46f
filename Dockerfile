FROM python:3.11-slim

# For the OpenMP that XGBoost and LightGBM link against.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

# Any of s3, xgboost, lightgbm and mlflow, with commas between them.
ARG EXTRAS=s3
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir -c constraints.txt ".[${EXTRAS}]"

RUN useradd --create-home --uid 10001 foldwise && install -d -o foldwise /data /data/blobs
USER 10001
WORKDIR /home/foldwise
ENV FOLDWISE_HOME=/data NUMBA_CACHE_DIR=/home/foldwise/.cache/numba

# Compiles the kernels now, so that a new container need not.
RUN python -c "from foldwise.engine.pipeline import warm_up; warm_up()"

EXPOSE 8000
ENTRYPOINT ["foldwise"]
CMD ["serve", "--host", "0.0.0.0"]
