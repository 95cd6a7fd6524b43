FROM python:3.14-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/greenroom UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
# Optional parts, such as "--extra ocr --extra whisper".
ARG EXTRAS=""
WORKDIR /source
# The dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project $EXTRAS
COPY . .
RUN uv sync --frozen --no-dev --no-editable $EXTRAS

FROM python:3.14-slim-bookworm
# llama.cpp needs OpenMP. Redis is for a container that runs without REDIS_URL.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home greenroom \
    && install --directory --owner greenroom --mode 700 /data /models
COPY --from=build /opt/greenroom /opt/greenroom
ENV PATH=/opt/greenroom/bin:$PATH GREENROOM_DATA_DIR=/data HF_HOME=/models GREENROOM_HEALTH_LISTEN=8080
USER 10001
WORKDIR /data
VOLUME ["/data", "/models"]
# The first start may download a model.
HEALTHCHECK --interval=30s --timeout=10s --start-period=10m \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8080/health', timeout=8)"]
ENTRYPOINT ["greenroom"]
CMD ["run"]
