FROM python:3.14-slim

ENV NUMBA_CACHE_DIR=/home/askwise/compiled PYTHONUNBUFFERED=1
RUN useradd --create-home --uid 10001 askwise

COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.lock "/source[embeddings]"

USER 10001
WORKDIR /home/askwise
RUN python -m app.engine.rule.warming

EXPOSE 8000
CMD ["askwise", "serve", "--host", "0.0.0.0"]
